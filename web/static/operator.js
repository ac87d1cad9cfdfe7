// Entry point of the operator page.
import { getAuthorizationHeaders } from "./api.js";
import { createBoardGrid } from "./board-grid.js";
import { CameraView } from "./camera-view.js";
import { createClockCard } from "./clock-form.js";
import { createElement } from "./dom.js";
import { EventStream } from "./event-stream.js";
import { createGameViewWithControls } from "./game-controls.js";
import { createPlayersForm, createResultSelector } from "./game-forms.js";
import { renderLayout } from "./layout.js";
import { createOpponentCard } from "./opponent.js";
import { createPastGamesList } from "./past-games.js";
import { createProblemList } from "./problem-list.js";
import { createSignInForm } from "./sign-in.js";
import { formatBoardQuery, queryParameters } from "./url.js";

const boardId = queryParameters.get("board");
const stream = new EventStream("operator/events", boardId, getAuthorizationHeaders);

function createOperatorPanel() {
  return createElement(
    "div.operator-panel",
    {},
    createElement("div.column", {}, new CameraView().element, createPlayersForm(stream)),
    createElement(
      "div.column",
      {},
      createOpponentCard(stream),
      createGameViewWithControls(stream),
      createResultSelector(stream),
      createClockCard(stream),
      createPastGamesList(),
    ),
  );
}

const spectatorUrl = boardId ? `./${formatBoardQuery(boardId)}` : "./";
const spectatorLink = createElement("a.button.text-button.hide-on-phone", { href: spectatorUrl }, "Spectators’ view");
const badge = createElement("span.chip", { "data-variant": "solid" }, "Operator");
renderLayout(
  stream,
  { homeUrl: "operator", badge, links: spectatorLink },
  createProblemList(stream),
  boardId ? createOperatorPanel() : createBoardGrid(stream),
);
document.querySelector("main").append(createSignInForm(stream));
stream.start();
