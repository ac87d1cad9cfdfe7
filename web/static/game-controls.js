// The game view with the operator's buttons for correcting the game.
import { downloadPgn, sendCommandWithToast } from "./api.js";
import { openCommandDialog } from "./dialog.js";
import { createButton, createElement, createIcon } from "./dom.js";
import { formatNumberedMove } from "./format.js";
import { GameView } from "./game-view.js";
import { openMoveDialog } from "./move-dialog.js";
import { openPositionEditor } from "./position-editor.js";

function confirmNewGame() {
  const hint = createElement(
    "p.hint",
    {},
    "This game is kept under Past games. The next begins when the pieces are set up.",
  );
  openCommandDialog("Start a new game?", hint, {
    label: "Start new game",
    getCommand: () => ({ type: "new_game" }),
    successText: "A new game has begun.",
  });
}

export function createGameViewWithControls(stream) {
  // With these, the board refuses a command if a move was made after the operator saw the position.
  const getPreconditions = () => ({ game: stream.board.game, ply: stream.board.ply });

  function changeSelectedMove() {
    const command = { type: "replace_move", game: stream.board.game, at: view.selectedPly };
    openMoveDialog(changeButton.textContent, view.getFenAfter(view.selectedPly - 1), command);
  }

  function addMove() {
    openMoveDialog("Add a move", stream.board.fen, { type: "force_move", ...getPreconditions() });
  }

  function undoMove() {
    sendCommandWithToast({ type: "undo", ...getPreconditions() }, "The last move is taken back.");
  }

  function keepVariation() {
    sendCommandWithToast({ type: "keep_variation", ...getPreconditions() }, "The line is now the game.");
  }

  function togglePause() {
    if (stream.board.state === "paused") sendCommandWithToast({ type: "resume" }, "The board is being followed again.");
    else sendCommandWithToast({ type: "pause" }, "Paused. Moves made meanwhile are inferred on resuming.");
  }

  const downloadGame = () => downloadPgn("game.pgn", stream.board.game ?? stream.boardId);

  const keepButton = createButton("Make this line the game", keepVariation, { class: "wide" });
  const changeButton = createButton("", changeSelectedMove, { class: "primary" });
  const undoButton = createButton("Take back", undoMove);
  const addButton = createButton("Add a move", addMove);
  const editButton = createButton("Edit position", () => openPositionEditor(stream.board));
  const pauseButton = createButton("", togglePause);
  const newGameButton = createButton("New game", confirmNewGame);
  const pgnButton = createButton([createIcon("download"), "PGN"], downloadGame, {
    class: "pgn",
    title: "Download the game",
  });
  const buttons = [keepButton, changeButton, undoButton, addButton, editButton, pauseButton, newGameButton];

  const view = new GameView(stream, pgnButton, createElement("div.controls", {}, buttons));
  view.onRender = (board) => {
    const selectedMove = view.record.plies[view.selectedPly - 1];
    changeButton.textContent = selectedMove ? `Change ${formatNumberedMove(selectedMove)}` : "Change move";
    // During analysis a ply number refers to the variation on the board, and not to the listed main line.
    changeButton.disabled = !selectedMove || Boolean(board.analysis);
    undoButton.disabled = !board.ply;
    addButton.disabled = !board.fen;
    keepButton.hidden = !board.analysis;
    pauseButton.textContent = board.state === "paused" ? "Resume" : "Pause";
  };
  return view.element;
}
