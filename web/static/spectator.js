// Entry point of the spectator page.
import { createBoardGrid } from "./board-grid.js";
import { createElement, createIcon } from "./dom.js";
import { EventStream } from "./event-stream.js";
import { formatDuration } from "./format.js";
import { GameView } from "./game-view.js";
import { renderLayout } from "./layout.js";
import { formatBoardQuery, queryParameters } from "./url.js";

const boardId = queryParameters.get("board");
const stream = new EventStream("events", boardId);

function createGameView() {
  const href = `boards/${encodeURIComponent(boardId)}/game.pgn`;
  const pgnLink = createElement("a.button.pgn", { href, title: "Download the game" }, createIcon("download"), "PGN");
  return new GameView(stream, pgnLink).element;
}

const delayBadge = createElement("span.chip", { "data-variant": "warning", hidden: true });
stream.addListener("hello delay", ({ delay_seconds: delaySeconds }) => {
  delayBadge.hidden = !delaySeconds;
  delayBadge.textContent = `${formatDuration(delaySeconds)} delay`;
});
renderLayout(stream, { homeUrl: "./", badge: delayBadge }, boardId ? createGameView() : createBoardGrid(stream));

const boardQuery = boardId ? formatBoardQuery(boardId) : "";
const overlayLink = boardId && createElement("a", { href: `overlay${boardQuery}` }, "Stream overlay");
const operatorLink = createElement("a", { href: `operator${boardQuery}` }, "Operator");
document.body.append(createElement("footer", {}, overlayLink, operatorLink));
stream.start();
