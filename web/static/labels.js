// The labels around a diagram. Each has an element, and a render method that takes a board's summary.
import { createClock } from "./clock.js";
import { createElement } from "./dom.js";
import { isBlackToMove } from "./fen.js";
import { getStateLabel } from "./format.js";

const scoresByResult = new Map([
  ["1-0", { white: "1", black: "0" }],
  ["0-1", { white: "0", black: "1" }],
  ["1/2-1/2", { white: "½", black: "½" }],
]);

// side is "white" or "black".
export function createPlayerBar(side) {
  const name = createElement("bdi.name");
  const score = createElement("span.score");
  const clock = createClock(side);
  const sideIndicator = createElement("span.side-indicator");
  const element = createElement(`div.player.${side}`, {}, sideIndicator, name, clock.element, score);
  const isBlack = side === "black";
  return {
    element,
    render(board) {
      name.textContent = board[side] || (isBlack ? "Black" : "White");
      clock.render(board.clock);
      score.textContent = scoresByResult.get(board.result)?.[side] ?? "";
      element.classList.toggle("to-move", Boolean(board.fen) && !board.result && isBlackToMove(board.fen) === isBlack);
    },
  };
}

export function createStateChip() {
  const element = createElement("span.chip");
  return {
    element,
    render(board) {
      const { text, variant } = getStateLabel(board);
      element.textContent = text;
      element.dataset.variant = variant;
    },
  };
}
