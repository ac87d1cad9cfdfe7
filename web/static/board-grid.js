// A searchable grid with one tile for each board.
import { Diagram } from "./diagram.js";
import { createElement } from "./dom.js";
import { formatNumberedMove, formatSentence } from "./format.js";
import { createPlayerBar, createStateChip } from "./labels.js";
import { formatBoardQuery } from "./url.js";

const maxBoardsWithoutSearch = 12;
const naturalCollator = new Intl.Collator("en", { numeric: true });

class Tile {
  #labels = [createStateChip(), createPlayerBar("black"), createPlayerBar("white")];
  #diagram = new Diagram({ hasCoordinates: false });
  #lastMove = createElement("span.last-move");
  #problem = createElement("p.tile-problem");
  #board;
  #isInViewport = false;

  constructor(boardId) {
    const [stateChip, blackBar, whiteBar] = this.#labels.map((label) => label.element);
    const header = createElement("header", {}, createElement("h2", {}, boardId), stateChip);
    this.element = createElement(
      "a.tile",
      { href: formatBoardQuery(boardId), "data-board": boardId },
      header,
      blackBar,
      this.#diagram.element,
      whiteBar,
      this.#lastMove,
      this.#problem,
    );
  }

  render(board, problems) {
    this.#board = board;
    for (const label of this.#labels) label.render(board);
    this.#lastMove.textContent = formatNumberedMove(board);
    this.#problem.textContent = problems.length ? formatSentence(problems[0].message) : "";
    this.element.classList.toggle("has-problem", problems.length > 0);
    this.#renderDiagram();
  }

  setInViewport(isInViewport) {
    this.#isInViewport = isInViewport;
    this.#renderDiagram();
  }

  applyFilter(searchText) {
    const { id, white = "", black = "" } = this.#board;
    const term = searchText.trim().toLowerCase();
    this.element.hidden = ![id, white, black].some((name) => name.toLowerCase().includes(term));
  }

  // Pieces are rendered only in the viewport, so that hundreds of boards do not slow a phone.
  #renderDiagram() {
    if (!this.#isInViewport) return;
    const { fen, last_move: lastMove, squares: mismatchedSquares } = this.#board;
    this.#diagram.render({ fen, lastMove, mismatchedSquares });
  }
}

export function createBoardGrid(stream) {
  const tiles = new Map();
  // Configured boards come first, in this order. The others follow in natural order.
  let configuredIds = [];
  const container = createElement("div.tiles");
  const placeholder = createElement(
    "p.placeholder",
    { hidden: true },
    "No board is live yet. Each one appears here by itself.",
  );
  const searchInput = createElement("input", {
    type: "search",
    placeholder: "Find a player or a board",
    "aria-label": "Find a player or a board",
    hidden: true,
    oninput: () => tiles.forEach((tile) => tile.applyFilter(searchInput.value)),
  });

  function handleIntersections(entries) {
    for (const { target, isIntersecting } of entries) tiles.get(target.dataset.board)?.setInViewport(isIntersecting);
  }
  const viewportObserver = new IntersectionObserver(handleIntersections, { rootMargin: "400px" });

  const getSortIndex = (id) => (configuredIds.includes(id) ? configuredIds.indexOf(id) : configuredIds.length);
  const compareIds = (a, b) => getSortIndex(a) - getSortIndex(b) || naturalCollator.compare(a, b);

  function insertTile(id) {
    const tile = new Tile(id);
    let successor = null;
    for (let node = container.lastChild; node && compareIds(id, node.dataset.board) < 0; node = node.previousSibling) {
      successor = node;
    }
    container.insertBefore(tile.element, successor);
    viewportObserver.observe(tile.element);
    tiles.set(id, tile);
    return tile;
  }

  function updateTile(id) {
    if (stream.boards.has(id)) {
      const tile = tiles.get(id) ?? insertTile(id);
      tile.render(stream.boards.get(id), stream.getProblems(id));
      tile.applyFilter(searchInput.value);
    } else if (tiles.has(id)) {
      viewportObserver.unobserve(tiles.get(id).element);
      tiles.get(id).element.remove();
      tiles.delete(id);
    }
    placeholder.hidden = tiles.size > 0;
    searchInput.hidden = tiles.size <= maxBoardsWithoutSearch && !searchInput.value;
  }

  stream.addListener("hello", (hello) => {
    configuredIds = hello.order ?? [];
    placeholder.hidden = stream.boards.size > 0;
    const ids = new Set([...tiles.keys(), ...stream.boards.keys()]);
    [...ids].sort(compareIds).forEach(updateTile);
  });
  stream.addListener("board", (board) => updateTile(board.id));
  stream.addListener("removed", updateTile);
  stream.addListener("reports", (problemsById) => Object.keys(problemsById).forEach(updateTile));
  return createElement("div.board-grid", {}, searchInput, container, placeholder);
}
