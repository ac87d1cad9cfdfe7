// The operator's list of problems, each with its next step.
import { createElement } from "./dom.js";
import { formatSentence } from "./format.js";

const siteWideId = "";

const headingsByCode = new Map([
  ["no_camera", "The camera gives no picture"],
  ["no_board", "The board cannot be made out"],
  ["waiting", "The pieces are not all in place"],
  ["out_of_sync", "The board and the record differ"],
  ["frozen", "The camera may have frozen"],
  ["source_ended", "The recording has ended"],
  ["pieces_exchanged", "Some pieces seem to be swapped"],
  ["sides_unknown", "The first move will show which side is White"],
  ["squares_unreadable", "Some squares cannot be read"],
  ["squares_misread", "A square is being ignored"],
  ["wrong_piece", "A piece may be the wrong one"],
  ["may_be_mirrored", "The image may be mirrored"],
  ["not_saved", "Games are not being saved"],
  ["not_resumed", "The last game could not be resumed"],
]);

// Problem messages are written for any client. These hints add the actions that this page offers.
const pageHintsByCode = new Map([
  ["no_board", "If the whole board is in the picture, tap “Set corners”."],
  ["waiting", "If a1 is marked at the wrong corner of the picture, tap “Turn”."],
  ["out_of_sync", "If the board is right and the record wrong, change or add a move, or edit the position."],
]);

const offlineProblem = { code: "offline", message: "its device has left the broker; check its power and its network" };

// With a boardId, the heading names the board.
function createProblemItem({ code, message, boardId }) {
  const heading = headingsByCode.get(code) ?? formatSentence(code.replaceAll("_", " ")).slice(0, -1);
  return createElement(
    "li",
    { "data-code": code },
    createElement("strong", {}, boardId ? `${boardId}: ${heading}` : heading),
    createElement("p", {}, formatSentence(message)),
    pageHintsByCode.has(code) && createElement("p", {}, pageHintsByCode.get(code)),
  );
}

// Returns the site's problems and the selected board's. In the grid each tile shows its own, so only those of boards
// without a tile are included.
function listProblems(stream) {
  const siteProblems = stream.getProblems(siteWideId);
  if (stream.boardId) {
    return [...(stream.board?.offline ? [offlineProblem] : []), ...stream.getProblems(stream.boardId), ...siteProblems];
  }
  const idsWithoutTile = [...stream.reportedProblems.keys()].filter(
    (id) => id !== siteWideId && !stream.boards.has(id),
  );
  const listBoardProblems = (boardId) => stream.getProblems(boardId).map((problem) => ({ ...problem, boardId }));
  return [...siteProblems, ...idsWithoutTile.flatMap(listBoardProblems)];
}

export function createProblemList(stream) {
  const list = createElement("ul.problems", { "aria-live": "polite" });
  let renderedJson;
  stream.addListener("hello board removed reports", () => {
    const problems = listProblems(stream);
    // A screen reader announces the list whenever it is replaced, so an unchanged list is not rendered again.
    const json = JSON.stringify(problems);
    if (json === renderedJson) return;
    renderedJson = json;
    list.replaceChildren(...problems.map(createProblemItem));
  });
  return list;
}
