// A dialog for entering a move, on a diagram or as text.
import { Diagram } from "./diagram.js";
import { openCommandDialog } from "./dialog.js";
import { createElement, createField } from "./dom.js";
import { isBlackToMove, parsePlacement } from "./fen.js";
import { pieceTypeNames } from "./format.js";

// Sends command with the entered move as its "move" field. The board checks that the move is legal in fen.
export function openMoveDialog(title, fen, command) {
  const placement = parsePlacement(fen);
  const belongsToSideToMove = (piece) => piece && (piece === piece.toLowerCase()) === isBlackToMove(fen);
  let selectedSquares = [];

  const moveInput = createElement("input", {
    name: "move",
    required: true,
    placeholder: "Nf3 or g1f3",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  });
  const promotionOptions = [..."QRBN"].map((piece) =>
    createElement("option", { value: piece.toLowerCase() }, pieceTypeNames[piece]),
  );
  const promotionSelect = createElement("select", { onchange: renderSelection }, promotionOptions);
  const promotionField = createField("Promote to", promotionSelect);
  const diagram = new Diagram({ onSquareClick: selectSquare });

  function selectSquare(square) {
    if (belongsToSideToMove(placement.get(square))) selectedSquares = [square];
    else if (selectedSquares.length) selectedSquares = [selectedSquares[0], square];
    renderSelection();
  }

  function renderSelection() {
    const [from, to] = selectedSquares;
    const isPromotion = to && /p/i.test(placement.get(from)) && /[18]/.test(to);
    promotionField.hidden = !isPromotion;
    moveInput.value = to ? from + to + (isPromotion ? promotionSelect.value : "") : "";
    diagram.render({ fen, selectedSquares });
  }

  renderSelection();
  const sideToMove = isBlackToMove(fen) ? "Black" : "White";
  const content = [
    createElement("p.hint", {}, `${sideToMove} to move. Tap the piece, then its new square.`),
    diagram.element,
    createElement("div.fields", {}, createField("Move", moveInput), promotionField),
  ];
  openCommandDialog(title, content, {
    label: "Save move",
    getCommand: () => ({ ...command, move: moveInput.value.trim() }),
    successText: "The move is saved.",
  });
}
