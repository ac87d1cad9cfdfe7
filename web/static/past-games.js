// The list of a board's stored games.
import { downloadPgn, fetchBoardResource, showError } from "./api.js";
import { createButton, createElement, createIconButton } from "./dom.js";
import { formatEventTitle, formatResult } from "./format.js";
import { openPastGameDialog } from "./past-game-dialog.js";

function createGameRow(game) {
  const moveCount = Math.ceil(game.plies / 2);
  const lengthText = `${moveCount}\u00a0${moveCount === 1 ? "move" : "moves"}`;
  const details = [game.date.replaceAll(".", "-"), formatEventTitle(game), lengthText].filter(Boolean).join(" · ");
  const white = createElement("bdi", {}, game.white ?? "White");
  const black = createElement("bdi", {}, game.black ?? "Black");
  const title = `${white.textContent} – ${black.textContent} ${formatResult(game.result)}`.trim();
  return createElement(
    "li",
    {},
    createElement("div", {}, createElement("strong", {}, white, " – ", black), createElement("p.hint", {}, details)),
    createElement("span.score", {}, formatResult(game.result)),
    createIconButton("search", `View ${game.game}`, () => openPastGameDialog(title, game.game)),
    createIconButton("download", `Download ${game.game}`, () => downloadPgn(`games/${game.game}.pgn`, game.game)),
  );
}

export function createPastGamesList() {
  const list = createElement("ul");
  let oldestGameId;
  const moreButton = createButton("Older games", () => loadPage(oldestGameId), { hidden: true });

  // Appends the games before beforeId. Without one, it replaces the list with the newest games.
  async function loadPage(beforeId = "") {
    moreButton.hidden = true;
    try {
      const response = await fetchBoardResource(`games?before=${beforeId}`);
      const page = await response.json();
      if (!beforeId) list.replaceChildren();
      list.append(...page.games.map(createGameRow));
      if (!list.firstChild) list.append(createElement("li.hint", {}, "No game is kept here for this board."));
      oldestGameId = page.games.at(-1)?.game;
      moreButton.hidden = !page.more;
    } catch (error) {
      showError(error);
    }
  }

  function handleToggle(event) {
    if (event.target.open) loadPage();
  }

  const summary = createElement("summary", {}, "Past games");
  return createElement("details.card.past-games", { ontoggle: handleToggle }, summary, list, moreButton);
}
