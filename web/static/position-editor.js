// A dialog for editing a position piece by piece.
import { fetchRecognizedPlacement } from "./camera-view.js";
import { Diagram } from "./diagram.js";
import { openCommandDialog } from "./dialog.js";
import { createButton, createElement, createField } from "./dom.js";
import {
  formatPlacement,
  getCastlingRights,
  getMoveNumber,
  getPieceImageName,
  isBlackToMove,
  parsePlacement,
  startFen,
} from "./fen.js";
import { pieceTypeNames } from "./format.js";

const castlingRights = [
  { letter: "K", label: "White O-O", requiredPieces: { e1: "K", h1: "R" } },
  { letter: "Q", label: "White O-O-O", requiredPieces: { e1: "K", a1: "R" } },
  { letter: "k", label: "Black O-O", requiredPieces: { e8: "k", h8: "r" } },
  { letter: "q", label: "Black O-O-O", requiredPieces: { e8: "k", a8: "r" } },
];

function isCastlingPossible({ requiredPieces }, placement) {
  return Object.entries(requiredPieces).every(([square, piece]) => placement.get(square) === piece);
}

function createPiecePalette() {
  const options = [..."KQRBNPkqrbnp"].map((piece) => {
    const imageName = getPieceImageName(piece);
    const label = `${imageName[0] === "w" ? "White" : "Black"} ${pieceTypeNames[imageName[1]]}`;
    const radio = createElement("input", {
      type: "radio",
      name: "piece",
      value: piece,
      checked: piece === "P",
      "aria-label": label,
    });
    return createElement(`label.${imageName}`, { title: label }, radio);
  });
  const element = createElement("div.palette", { role: "radiogroup", "aria-label": "Piece to place" }, options);
  return { element, getSelectedPiece: () => element.querySelector(":checked").value };
}

// The FEN input is the only state, so a position that the operator does not edit is sent back unchanged.
export function openPositionEditor(board) {
  const fenInput = createElement("input", {
    name: "fen",
    required: true,
    value: board.fen ?? startFen,
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
    oninput: renderFen,
  });
  const sideToMoveSelect = createElement(
    "select",
    { "aria-label": "Side to move", onchange: () => updateFen() },
    createElement("option", { value: "w" }, "White to move"),
    createElement("option", { value: "b" }, "Black to move"),
  );
  const castlingOptions = castlingRights.map((right) => ({
    ...right,
    checkbox: createElement("input", { type: "checkbox", onchange: () => updateFen() }),
  }));
  const palette = createPiecePalette();
  const diagram = new Diagram({ onSquareClick: togglePiece });

  function togglePiece(square) {
    const placement = parsePlacement(fenInput.value);
    const piece = palette.getSelectedPiece();
    if (placement.get(square) === piece) placement.delete(square);
    else placement.set(square, piece);
    updateFen(placement);
  }

  // Updates the other controls from the FEN input.
  function renderFen() {
    const fen = fenInput.value;
    diagram.render({ fen });
    sideToMoveSelect.value = isBlackToMove(fen) ? "b" : "w";
    for (const option of castlingOptions) {
      option.checkbox.checked = getCastlingRights(fen).includes(option.letter);
      option.checkbox.disabled = !isCastlingPossible(option, parsePlacement(fen));
    }
  }

  function setFen(fen) {
    fenInput.value = fen;
    renderFen();
  }

  // Updates the FEN input from placement and the other controls.
  function updateFen(placement = parsePlacement(fenInput.value)) {
    const allowed = castlingOptions.filter(
      (option) => option.checkbox.checked && isCastlingPossible(option, placement),
    );
    const castlingField = allowed.map(({ letter }) => letter).join("") || "-";
    const moveNumber = getMoveNumber(fenInput.value);
    setFen(`${formatPlacement(placement)} ${sideToMoveSelect.value} ${castlingField} - 0 ${moveNumber}`);
  }

  const castlingLabels = castlingOptions.map(({ checkbox, label }) =>
    createElement("label.checkbox-label", {}, checkbox, label),
  );
  const tools = createElement(
    "div.editor-tools",
    {},
    palette.element,
    createElement("p.hint", {}, "Choose a piece, then tap squares. Tap again to take it off."),
    createElement(
      "div.buttons",
      {},
      createButton("As the camera sees", () => fetchRecognizedPlacement().then(updateFen, showFormError)),
      createButton("Start", () => setFen(startFen)),
      createButton("Clear", () => updateFen(new Map())),
    ),
    sideToMoveSelect,
    createElement("div.castling-rights", {}, castlingLabels),
    createField("FEN", fenInput),
  );
  const continueAction = {
    label: "Go on from here",
    getCommand: () => ({ type: "set_position", game: board.game, fen: fenInput.value }),
    successText: "The position is set.",
  };
  const newGameAction = {
    label: "New game from here",
    getCommand: () => ({ type: "new_game", fen: fenInput.value }),
    successText: "A new game has begun.",
  };
  const actions = board.game ? [continueAction, newGameAction] : [newGameAction];

  renderFen();
  const content = createElement("div.editor", {}, diagram.element, tools);
  const showFormError = openCommandDialog("Edit the position", content, ...actions);
}
