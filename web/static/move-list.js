// The list of a game's moves.
import { createButton, createElement } from "./dom.js";
import { getMoveNumber, isBlackToMove } from "./fen.js";

// Returns the move's button, preceded by its number if the move starts a row. fen is the position after the move.
function createMoveCells({ san, fen, inferred }, ply, onSelect) {
  const isWhiteMove = isBlackToMove(fen);
  const button = createButton(san, () => onSelect(ply), {
    class: `${isWhiteMove ? "by-white" : "by-black"}${inferred ? " inferred" : ""}`,
    title: inferred && "Inferred, not seen",
    "data-ply": ply,
  });
  if (!isWhiteMove && ply > 1) return [button];
  const moveNumber = getMoveNumber(fen) - (isWhiteMove ? 0 : 1);
  return [createElement("span.number", {}, String(moveNumber)), button];
}

// onSelect is called with the ply of a clicked move, counted from 1.
export function createMoveList(onSelect) {
  const element = createElement("div.moves", { role: "group", "aria-label": "Moves" });
  return {
    element,
    render(plies) {
      const cells = plies.flatMap((move, index) => createMoveCells(move, index + 1, onSelect));
      element.replaceChildren(...(cells.length ? cells : [createElement("p.placeholder", {}, "No moves yet")]));
    },
    selectPly(ply) {
      const previous = element.querySelector("[aria-current]");
      const selected = element.querySelector(`[data-ply="${ply}"]`);
      if (selected === previous) return;
      previous?.removeAttribute("aria-current");
      selected?.setAttribute("aria-current", "step");
      // scrollIntoView would also scroll the page.
      element.scrollTop = selected ? selected.offsetTop - element.clientHeight / 2 : 0;
    },
  };
}
