// The operator's dialogs that give a game a clock, and correct it.
import { sendCommandWithToast } from "./api.js";
import { formatRemainingTime, getRemainingMs } from "./clock.js";
import { openCommandDialog } from "./dialog.js";
import { createButton, createCard, createElement, createField } from "./dom.js";
import { isBlackToMove } from "./fen.js";

const sides = ["white", "black"];

const createNumberInput = (name, value) => createElement("input", { name, type: "number", min: 0, value });

function openControlDialog(game) {
  const minutes = createNumberInput("minutes", 15);
  const increment = createNumberInput("increment", 10);
  const delay = createNumberInput("delay", 0);
  const turnEnd = createElement(
    "select",
    {},
    createElement("option", { value: "" }, "the move"),
    createElement("option", { value: "lever" }, "the lever"),
  );
  const content = createElement(
    "div.fields",
    {},
    createField("Minutes", minutes),
    createField("Increment in seconds", increment),
    createField("Delay in seconds", delay),
    createField("A turn ends with", turnEnd),
  );
  const getControl = () => ({
    initial_seconds: 60 * minutes.value,
    increment_seconds: Number(increment.value),
    delay_seconds: Number(delay.value),
    lever: Boolean(turnEnd.value),
  });
  openCommandDialog("Set the time control", content, {
    label: "Set clock",
    getCommand: () => ({ type: "set_clock", game, control: getControl() }),
    successText: "The clock starts with the next move.",
  });
}

const parseTimeMs = (text) => 1000 * text.split(":").reduce((total, part) => 60 * total + Number(part), 0);

// Only a time that the operator edits is sent, because the other may be running meanwhile.
function openCorrectionDialog({ game, clock }) {
  const inputs = sides.map((side) => {
    const value = formatRemainingTime(getRemainingMs(clock, side));
    return createElement("input", { name: `${side}_ms`, value, required: true, pattern: "\\d+(:\\d\\d){1,2}" });
  });
  const getTimes = () =>
    inputs.filter((input) => input.value !== input.defaultValue).map(({ name, value }) => [name, parseTimeMs(value)]);
  const content = createElement("div.fields", {}, createField("White", inputs[0]), createField("Black", inputs[1]));
  openCommandDialog("Correct the times", content, {
    label: "Save times",
    getCommand: () => ({ type: "set_clock", game, ...Object.fromEntries(getTimes()) }),
    successText: "The times are saved.",
  });
}

export function createClockCard(stream) {
  function toggleRunning() {
    const { game, clock, fen } = stream.board;
    const sideToMove = isBlackToMove(fen) ? "black" : "white";
    const command = { type: "set_clock", game, running: clock.running ? "none" : sideToMove };
    sendCommandWithToast(command, clock.running ? "The clock is stopped." : "The clock is running.");
  }

  const controlButton = createButton("Time control", () => openControlDialog(stream.board.game));
  const correctButton = createButton("Correct times", () => openCorrectionDialog(stream.board));
  const runButton = createButton("", toggleRunning);
  const buttonRow = createElement("div.buttons", {}, controlButton, correctButton, runButton);
  const card = createCard("clock-controls", "Clock", buttonRow);
  stream.addListener("hello board", () => {
    const { game, result, clock, opponent } = stream.board ?? {};
    card.hidden = !game || Boolean(result) || Boolean(opponent?.online);
    correctButton.hidden = !clock;
    runButton.hidden = !clock;
    runButton.textContent = clock?.running ? "Stop clock" : "Start clock";
  });
  return card;
}
