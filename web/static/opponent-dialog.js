// The dialog that starts a game against an engine or on Lichess.
import { openCommandDialog } from "./dialog.js";
import { createElement, createField } from "./dom.js";
import { enableSound } from "./sound.js";

const strengthLabels = { 1: "1 (weakest)", 2: "2", 3: "3", 4: "4", 5: "5", 6: "6", 7: "7", 8: "8 (strongest)" };
const modeLabels = {
  ai: "Lichess’s AI",
  seek: "Anyone",
  challenge: "Challenge a user",
  accept: "Accept a user’s challenge",
  resume: "Resume a running game",
};
const engineFieldNames = ["colour", "strength", "from_board", "minutes", "increment_seconds"];
const fieldNamesByMode = {
  ai: ["colour", "strength", "minutes", "increment_seconds"],
  seek: ["colour", "minutes", "increment_seconds", "rated"],
  challenge: ["user", "colour", "minutes", "increment_seconds", "rated"],
  accept: ["user"],
  resume: [],
};

function createSelect(name, labelsByValue, selectedValue) {
  const options = Object.entries(labelsByValue).map(([value, label]) =>
    createElement("option", { value, selected: value === selectedValue }, label),
  );
  return createElement("select", { name }, options);
}

const createNumberInput = (name, max) => createElement("input", { name, type: "number", min: 0, max });

// Each field has a label, an input, and optionally a function that converts the input's text to the command's value.
function createFields(opponentNames) {
  const opponentLabels = Object.fromEntries(opponentNames.map((name) => [name, name]));
  const colourLabels = { white: "White", black: "Black", random: "Random" };
  const startLabels = { "": "The start position", true: "The position on the board" };
  return [
    { label: "Opponent", input: createSelect("opponent", opponentLabels) },
    { label: "Game", input: createSelect("mode", modeLabels) },
    { label: "User", input: createElement("input", { name: "user", autocomplete: "off", autocapitalize: "off" }) },
    { label: "Your colour", input: createSelect("colour", colourLabels) },
    { label: "Strength", input: createSelect("strength", strengthLabels, "3"), parse: Number },
    { label: "Start from", input: createSelect("from_board", startLabels), parse: Boolean },
    { label: "Minutes", input: createNumberInput("minutes", 180), parse: Number },
    { label: "Increment in seconds", input: createNumberInput("increment_seconds", 60), parse: Number },
    { label: "Rating", input: createSelect("rated", { "": "Casual", true: "Rated" }), parse: Boolean },
  ];
}

export function openOpponentDialog(opponentNames) {
  const fields = createFields(opponentNames);
  const [opponentField, modeField] = fields;
  const labels = fields.map(({ label, input }) => createField(label, input));

  function isRelevant({ input }) {
    const isOnline = opponentField.input.value === "lichess";
    const names = isOnline ? ["mode", ...fieldNamesByMode[modeField.input.value]] : engineFieldNames;
    return input === opponentField.input || names.includes(input.name);
  }

  function showRelevantFields() {
    for (const [index, field] of fields.entries()) labels[index].hidden = !isRelevant(field);
    const [minutesInput, incrementInput] = fields.map(({ input }) => input).filter(({ type }) => type === "number");
    const isOnline = opponentField.input.value === "lichess";
    minutesInput.placeholder = isOnline ? "15" : "No clock";
    incrementInput.placeholder = isOnline && !minutesInput.value ? "10" : "0";
  }

  function getCommand() {
    enableSound();
    const getEntry = ({ input, parse = String }) => [input.name, parse(input.value.trim())];
    const values = fields.filter(isRelevant).map(getEntry);
    return { type: "start_opponent", ...Object.fromEntries(values) };
  }

  showRelevantFields();
  const content = createElement("div.fields", { onchange: showRelevantFields }, labels);
  openCommandDialog("Play an opponent", content, { label: "Start game", getCommand, successText: "Have a good game." });
}
