// The card for a game against an engine or on Lichess: what to do next, and the player's actions.
import { sendCommandWithToast } from "./api.js";
import { openCommandDialog } from "./dialog.js";
import { createButton, createCard, createElement } from "./dom.js";
import { formatNumberedMove, formatResult, formatSentence } from "./format.js";
import { openOpponentDialog } from "./opponent-dialog.js";

function formatInstruction(opponent) {
  const move = opponent.move && formatNumberedMove(opponent.move);
  switch (opponent.state) {
    case "connecting":
      return "Waiting for a game on Lichess…";
    case "setting_up":
      return "Set up the pieces as in the diagram.";
    case "player_turn":
      return `Your move, with ${opponent.colour}.`;
    case "confirm_move":
      return `Did you play ${move}? If not, correct it with “Change”.`;
    case "thinking":
      return `${opponent.name} is thinking…`;
    case "move_pending":
      return `Play ${move} on the board for ${opponent.name}.`;
    case "correction":
      return `Correct ${opponent.squares.join(", ")}.${move ? ` The move is ${move}.` : ""}`;
    case "finished":
      return `The game against ${opponent.name} is over. ${formatResult(opponent.result)}`;
    default:
      return opponent.available.length
        ? "Play against the computer on this board."
        : "No engine is installed. Run “sudo apt install stockfish”, and restart boardwatch.";
  }
}

function formatOffers(online = {}) {
  const notices = [
    online.draw_offered && "Your opponent offers a draw.",
    online.takeback_offered && "Your opponent asks for a takeback.",
    online.opponent_gone && "Your opponent has left.",
  ];
  return notices.filter(Boolean).join(" ");
}

function confirmResignation() {
  openCommandDialog("Resign the game?", createElement("p.hint", {}, "Your opponent wins."), {
    label: "Resign",
    getCommand: () => ({ type: "opponent_action", action: "resign" }),
    successText: "You have resigned.",
  });
}

function createActionButton(label, action, extraFields = {}, attributes = {}) {
  const send = () => sendCommandWithToast({ type: "opponent_action", action, ...extraFields }, "Sent to Lichess.");
  return createButton(label, send, attributes);
}

function createOnlineButtons({ state, move, online }) {
  return [
    state === "confirm_move" &&
      createActionButton(`Send ${move.san}`, "confirm_move", { move: move.uci }, { class: "primary" }),
    createActionButton(online.draw_offered ? "Accept draw" : "Offer draw", "draw"),
    online.draw_offered && createActionButton("Decline draw", "decline_draw"),
    createActionButton(online.takeback_offered ? "Allow takeback" : "Ask for takeback", "takeback"),
    online.takeback_offered && createActionButton("Decline takeback", "decline_takeback"),
    online.opponent_gone && createActionButton("Claim victory", "claim_victory"),
  ];
}

function createButtons(opponent) {
  if (opponent.state === "none" || opponent.state === "finished") {
    const attributes = { class: "primary", disabled: !opponent.available.length };
    return [createButton("Play an opponent", () => openOpponentDialog(opponent.available), attributes)];
  }
  const stop = () => sendCommandWithToast({ type: "stop_opponent" }, "The opponent is stopped.");
  if (opponent.state === "connecting") return [createButton("Cancel", stop)];
  const resignButton = createButton("Resign", confirmResignation);
  // Stopping would leave a Lichess game to be lost on time.
  if (opponent.online) return [...createOnlineButtons(opponent), resignButton];
  return [resignButton, createButton("Stop", stop)];
}

export function createOpponentCard(stream) {
  const instruction = createElement("p.instruction", { role: "status" });
  const errorText = createElement("p.form-error", { role: "alert" });
  const buttonRow = createElement("div.buttons");
  const card = createCard("opponent", "Opponent", instruction, errorText, buttonRow);
  let renderedJson;
  stream.addListener("hello board", () => {
    const opponent = stream.board?.opponent;
    card.hidden = !opponent;
    // Replacing a button between press and release would lose the click.
    const json = JSON.stringify(opponent);
    if (!opponent || json === renderedJson) return;
    renderedJson = json;
    instruction.textContent = `${formatInstruction(opponent)} ${formatOffers(opponent.online)}`.trim();
    errorText.textContent = formatSentence(opponent.error ?? "");
    buttonRow.replaceChildren(...createButtons(opponent).filter(Boolean));
  });
  return card;
}
