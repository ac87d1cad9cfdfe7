// The true pieces of a virtual board, which the operator moves as a person would.
import { fetchBoardResource, sendCommand, sendCommandWithToast, showError } from "./api.js";
import { Diagram } from "./diagram.js";
import { createButton, createCard, createElement, createField } from "./dom.js";
import { parsePlacement } from "./fen.js";
import { formatSentence, pieceTypeNames } from "./format.js";

const pollIntervalMs = 200;

const isWhite = (piece) => piece === piece.toUpperCase();

const formatPiece = (piece) => `${isWhite(piece) ? "white" : "black"} ${pieceTypeNames[piece.toUpperCase()]}`;

function createPieceSelect(pieces, formatLabel) {
  return createElement("select", {}, pieces.map((value) => createElement("option", { value }, formatLabel(value))));
}

function describeSimulation({ parked, held, off_board: offBoard, faults, collisions }) {
  const sentences = [
    parked ? "the arm is parked" : "the arm is over the board",
    held && `it holds a ${formatPiece(held)}`,
    offBoard && `beside the board: ${[...offBoard].join(" ")}`,
    faults.length > 0 && `next faults: ${faults.join(", ")}`,
    collisions > 0 && `collisions: ${collisions}`,
  ];
  return sentences.filter(Boolean).map(formatSentence).join(" ");
}

export class VirtualBoardView {
  #simulation;
  #selectedSquare;
  #diagram = new Diagram({ onSquareClick: (square) => this.#handleSquareClick(square) });
  #stateText = createElement("p.hint.simulation-state");
  #promotionSelect = createPieceSelect([..."qrbn"], (piece) => pieceTypeNames[piece.toUpperCase()]);
  #toolSelect = createPieceSelect(["move", "remove", ..."KQRBNPkqrbnp"], (tool) =>
    tool.length > 1 ? `${tool}s a piece` : `adds a ${formatPiece(tool)}`,
  );

  constructor(simulation) {
    this.#simulation = simulation;
    const createActionButton = (label, fields, successText) =>
      createButton(label, () => sendCommandWithToast({ type: "simulate", ...fields }, successText));
    this.element = createCard(
      "virtual-board",
      "Virtual board",
      this.#diagram.element,
      createElement("p.hint", {}, "Tap a piece, then its new square. Illegal moves are possible, as on a real board."),
      this.#stateText,
      createElement(
        "div.fields",
        {},
        createField("A tap", this.#toolSelect),
        createField("Promote to", this.#promotionSelect),
      ),
      createElement(
        "div.buttons",
        {},
        createActionButton("Set up", { action: "set_up" }, "The pieces are set up."),
        createActionButton("Miss a grip", { action: "inject", fault: "miss" }, "The robot will miss a piece."),
        createActionButton("Drop a piece", { action: "inject", fault: "drop" }, "The robot will drop a piece."),
      ),
    );
    this.#render();
    this.#pollState();
  }

  async #pollState() {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, pollIntervalMs));
      if (document.hidden) continue;
      try {
        const { simulation } = await (await fetchBoardResource("camera")).json();
        // A daemon with a camera has replaced the virtual board at this address.
        if (!simulation) return location.reload();
        this.#simulation = simulation;
        this.#render();
      } catch (error) {
        this.#stateText.textContent = formatSentence(error.message);
      }
    }
  }

  #handleSquareClick(square) {
    const tool = this.#toolSelect.value;
    const from = this.#selectedSquare;
    const placement = parsePlacement(this.#simulation.placement);
    const movedPiece = placement.get(from);
    const clickedPiece = placement.get(square);
    this.#selectedSquare = undefined;
    if (tool !== "move") {
      this.#sendAction({ action: "put", square, piece: tool === "remove" ? "" : tool });
    } else if (movedPiece && !(clickedPiece && isWhite(clickedPiece) === isWhite(movedPiece))) {
      const isPromotion = /p/i.test(movedPiece) && /[18]/.test(square);
      this.#sendAction({ action: "move", move: from + square + (isPromotion ? this.#promotionSelect.value : "") });
    } else if (clickedPiece && square !== from) {
      this.#selectedSquare = square;
    }
    this.#render();
  }

  #sendAction(fields) {
    sendCommand({ type: "simulate", ...fields }).catch(showError);
  }

  #render() {
    const selectedSquares = this.#selectedSquare ? [this.#selectedSquare] : [];
    this.#diagram.render({ fen: this.#simulation.placement, selectedSquares });
    this.#stateText.textContent = describeSimulation(this.#simulation);
  }
}
