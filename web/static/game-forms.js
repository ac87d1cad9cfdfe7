// The operator's forms for the players' names and for the result.
import { sendCommandWithToast } from "./api.js";
import { createButton, createCard, createElement, createField } from "./dom.js";
import { formatResult } from "./format.js";

const labelsByField = { white: "White", black: "Black", event: "Event", round: "Round" };
const unfinishedResult = "*";

export function createPlayersForm(stream) {
  const inputs = Object.keys(labelsByField).map((name) =>
    createElement("input", { name, maxlength: 255, autocomplete: "off" }),
  );

  // Setting defaultValue leaves an input unchanged once the operator has typed in it.
  stream.addListener("hello board", () => {
    for (const input of inputs) input.defaultValue = stream.board?.[input.name] ?? "";
  });

  async function handleSubmit(event) {
    event.preventDefault();
    const isForNextGame = event.submitter?.value === "next" || !stream.board.game;
    const command = { type: "set_players", ...Object.fromEntries(new FormData(form)), next: isForNextGame };
    const successText = isForNextGame ? "The names are saved for the next game." : "The names are saved.";
    if (await sendCommandWithToast(command, successText)) form.reset();
  }

  const fields = inputs.map((input) => createField(labelsByField[input.name], input));
  const buttons = [
    createElement("button.primary", {}, "Save names"),
    createElement("button", { value: "next" }, "Save for the next game"),
  ];
  const form = createElement(
    "form",
    { onsubmit: handleSubmit },
    createElement("div.fields", {}, fields),
    createElement("div.buttons", {}, buttons),
  );
  return createCard("players", "Players", form);
}

export function createResultSelector(stream) {
  function setResult(result) {
    const successText = result === unfinishedResult ? "The game is open again." : "The result is saved.";
    sendCommandWithToast({ type: "set_result", game: stream.board.game, result }, successText);
  }

  const buttons = [unfinishedResult, "1-0", "1/2-1/2", "0-1"].map((result) => {
    const label = result === unfinishedResult ? "Playing" : formatResult(result);
    return createButton(label, () => setResult(result), { value: result });
  });
  stream.addListener("hello board", () => {
    for (const button of buttons) {
      button.disabled = !stream.board?.game;
      const isPressed = !button.disabled && button.value === (stream.board.result ?? unfinishedResult);
      button.setAttribute("aria-pressed", isPressed);
    }
  });
  return createCard("result", "Result", createElement("div.segmented-control", {}, buttons));
}
