// A dialog that steps through a stored game, and links to Lichess's analysis board.
import { fetchBoardResource, showError } from "./api.js";
import { Diagram } from "./diagram.js";
import { createButton, createElement, createIconButton } from "./dom.js";
import { createMoveList } from "./move-list.js";

const standardStartFen = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";

// Lichess reads a game from the standard position as moves in SAN. For any other game, the link has the position fen.
function formatAnalysisUrl(record, fen) {
  if (record.start_fen !== standardStartFen) {
    return `https://lichess.org/analysis/standard/${fen.replaceAll(" ", "_")}`;
  }
  const moves = record.plies.map(({ san }) => encodeURIComponent(san.replace(/[+#]$/, "")));
  return `https://lichess.org/analysis/pgn/${moves.join("_")}`;
}

function showRecord(title, record) {
  const diagram = new Diagram();
  const moveList = createMoveList(goToPly);
  const linkAttributes = { target: "_blank", rel: "noopener noreferrer" };
  const analysisLink = createElement("a.button.primary", linkAttributes, "Analyse on Lichess");
  let selectedPly;

  function goToPly(ply) {
    selectedPly = Math.min(Math.max(ply, 0), record.plies.length);
    const move = record.plies[selectedPly - 1];
    const fen = move?.fen ?? record.start_fen;
    diagram.render({ fen, lastMove: move?.uci });
    moveList.selectPly(selectedPly);
    analysisLink.href = formatAnalysisUrl(record, fen);
  }

  const actionsByKey = {
    Home: () => goToPly(0),
    ArrowLeft: () => goToPly(selectedPly - 1),
    ArrowRight: () => goToPly(selectedPly + 1),
    End: () => goToPly(Infinity),
  };
  const navigation = createElement(
    "div.move-navigation",
    {},
    createIconButton("first", "Start", actionsByKey.Home),
    createIconButton("back", "Previous move", actionsByKey.ArrowLeft),
    createIconButton("forward", "Next move", actionsByKey.ArrowRight),
    createIconButton("last", "End", actionsByKey.End),
  );
  const closeButton = createButton("Close", () => dialog.close(), { class: "text-button" });
  const footer = createElement("div.dialog-footer", {}, createElement("div.buttons", {}, analysisLink, closeButton));
  const heading = createElement("h2", { tabindex: -1, autofocus: true }, title);
  const dialog = createElement(
    "dialog.past-game",
    { "aria-label": title, onclose: () => dialog.remove(), onkeydown: (event) => actionsByKey[event.key]?.() },
    createElement("form", {}, heading, diagram.element, navigation, moveList.element, footer),
  );
  document.body.appendChild(dialog).showModal();
  moveList.render(record.plies);
  goToPly(Infinity);
}

export async function openPastGameDialog(title, gameId) {
  try {
    const response = await fetchBoardResource(`games/${gameId}.json`);
    showRecord(title, await response.json());
  } catch (error) {
    showError(error);
  }
}
