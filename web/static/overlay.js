// Entry point of the overlay: one board on a transparent background, for a browser source in streaming software.
import { Diagram } from "./diagram.js";
import { createElement } from "./dom.js";
import { EventStream } from "./event-stream.js";
import { formatNumberedMove } from "./format.js";
import { createPlayerBar } from "./labels.js";
import { queryParameters, redirectToBoard } from "./url.js";

const stream = new EventStream("events", queryParameters.get("board"));
stream.isNeededWhileHidden = () => true;

const isFlipped = queryParameters.has("flip");
const diagram = new Diagram();
const blackBar = createPlayerBar("black");
const whiteBar = createPlayerBar("white");
const lastMove = createElement("span.last-move");
const bottomBar = isFlipped ? blackBar : whiteBar;
bottomBar.element.lastChild.before(lastMove);
const container = createElement(
  "div.board-with-players",
  { hidden: true },
  blackBar.element,
  diagram.element,
  whiteBar.element,
);
container.classList.toggle("flipped", isFlipped);
container.classList.toggle("hide-players", queryParameters.has("bare"));
document.body.append(container);

stream.addListener("hello board removed", () => {
  const [firstBoardId] = [...stream.boards.keys()].sort();
  if (!stream.boardId && firstBoardId) {
    redirectToBoard(firstBoardId);
    return;
  }
  const board = stream.board;
  container.hidden = !board?.fen;
  if (!board) return;
  diagram.render({ fen: board.fen, lastMove: board.last_move });
  blackBar.render(board);
  whiteBar.render(board);
  lastMove.textContent = formatNumberedMove(board);
});
stream.start();
