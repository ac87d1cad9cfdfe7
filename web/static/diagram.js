// A chess diagram that animates pieces to their new squares.
import { createButton, createElement, createSvgElement } from "./dom.js";
import { getPieceImageName, parsePlacement, squareNames } from "./fen.js";

// Sets only the file and rank. diagram.css computes the position, so that one class flips the diagram.
function placeOnSquare(square, node) {
  node.style.setProperty("--file", square.charCodeAt(0) - "a".charCodeAt(0));
  node.style.setProperty("--rank", square[1] - 1);
  node.dataset.square = square;
  return node;
}

function createCoordinates(selector, characters) {
  const labels = [...characters].map((character) => createElement("span", {}, character));
  return createElement(selector, { "aria-hidden": "true" }, labels);
}

function createHighlights(className, squares) {
  return squares.map((square) => placeOnSquare(square, createElement(`div.highlight.${className}`)));
}

// Returns the arrow of a move in UCI notation. One unit is a square, and White is at the bottom.
function createArrow(move) {
  const [from, to] = move.match(/[a-h][1-8]/g).map((square) => ({
    x: square.charCodeAt(0) - "a".charCodeAt(0) + 0.5,
    y: 8.5 - square[1],
  }));
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const degrees = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
  const outline = `M0.2 -0.09H${length - 0.42}V-0.26L${length} 0L${length - 0.42} 0.26V0.09H0.2Z`;
  const transform = `translate(${from.x} ${from.y}) rotate(${degrees})`;
  return createSvgElement("path", { d: outline, transform, "data-move": move });
}

export class Diagram {
  #pieceNodesBySquare = new Map();
  #highlights = createElement("div");
  #arrows = createSvgElement("svg", { class: "arrows", viewBox: "0 0 8 8", "aria-hidden": "true" });

  // With onSquareClick, each square is a button.
  constructor({ hasCoordinates = true, onSquareClick } = {}) {
    this.element = createElement("div.board", { role: onSquareClick ? "group" : "img" }, this.#highlights);
    this.element.append(this.#arrows);
    if (hasCoordinates) {
      this.element.append(createCoordinates("div.files", "abcdefgh"), createCoordinates("div.ranks", "12345678"));
    }
    if (onSquareClick) {
      for (const square of squareNames) {
        const button = createButton("", () => onSquareClick(square), { class: "square-button", "aria-label": square });
        this.element.append(placeOnSquare(square, button));
      }
    }
  }

  // lastMove and arrowMove are in UCI notation. Without a fen, the diagram is empty.
  render({ fen, lastMove = "", arrowMove, mismatchedSquares = [], selectedSquares = [] }) {
    this.element.setAttribute("aria-label", fen ? `Position: ${fen}` : "No position yet");
    this.#highlights.replaceChildren(
      ...createHighlights("moved", lastMove.match(/[a-h][1-8]/g) ?? []),
      ...createHighlights("mismatched", mismatchedSquares),
      ...createHighlights("selected", selectedSquares),
    );
    this.#arrows.replaceChildren(...(arrowMove ? [createArrow(arrowMove)] : []));
    this.#renderPieces(parsePlacement(fen));
  }

  // Reuses the node of a piece that left a square for an equal piece that arrived, so that CSS animates the move.
  #renderPieces(placement) {
    const displacedNodes = [];
    for (const [square, node] of this.#pieceNodesBySquare) {
      if (placement.get(square) === node.dataset.piece) continue;
      displacedNodes.push(node);
      this.#pieceNodesBySquare.delete(square);
    }
    for (const [square, piece] of placement) {
      if (this.#pieceNodesBySquare.has(square)) continue;
      const index = displacedNodes.findIndex((node) => node.dataset.piece === piece);
      const isNew = index < 0;
      const node = isNew
        ? createElement(`div.piece.${getPieceImageName(piece)}`, { "data-piece": piece })
        : displacedNodes.splice(index, 1)[0];
      this.#pieceNodesBySquare.set(square, placeOnSquare(square, node));
      if (isNew) this.element.append(node);
    }
    for (const node of displacedNodes) node.remove();
  }
}
