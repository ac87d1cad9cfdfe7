// Speaks the selected board's moves, and plays an alert for an illegal move on any board of the stream.
import { createIconButton } from "./dom.js";
import { formatSpokenMove } from "./format.js";
import { showToast } from "./toast.js";

const alertFrequenciesHz = [880, 660, 880, 660];
const toneIntervalSeconds = 0.2;
const toneDurationSeconds = 0.16;
const soundStorageKey = "sound";

const enableSoundEvent = "enablesound";

let audioContext;

// Turns the sound on, as its button does. Call it during a user gesture.
export const enableSound = () => document.dispatchEvent(new Event(enableSoundEvent));

// Returns the spoken form of what the player must do for the opponent, or "".
function formatOpponentPrompt(opponent = {}) {
  if (opponent.state === "correction") return `Correct ${opponent.squares.join(", ").toUpperCase()}`;
  if (opponent.state === "confirm_move") return `Confirm ${formatSpokenMove(opponent.move.san)}`;
  return opponent.move ? formatSpokenMove(opponent.move.san) : "";
}

// Browsers allow audio only if this has been called during a user gesture.
function resumeAudioContext() {
  audioContext ??= new AudioContext();
  audioContext.resume();
}

function speakText(text) {
  if (!window.speechSynthesis) return;
  // Queued speech is discarded, or it would fall further and further behind the game.
  if (speechSynthesis.pending) speechSynthesis.cancel();
  const utterance = new SpeechSynthesisUtterance(text);
  utterance.lang = "en";
  speechSynthesis.speak(utterance);
}

function playAlert() {
  resumeAudioContext();
  for (const [index, frequency] of alertFrequenciesHz.entries()) {
    const oscillator = new OscillatorNode(audioContext, { type: "triangle", frequency });
    const startTime = audioContext.currentTime + index * toneIntervalSeconds;
    oscillator.connect(audioContext.destination);
    oscillator.start(startTime);
    oscillator.stop(startTime + toneDurationSeconds);
  }
}

export function createSoundToggle(stream) {
  let isEnabled = sessionStorage.getItem(soundStorageKey) === "true";
  const label = stream.boardId ? "Speak the moves" : "Sound an alert for illegal moves";
  const button = createIconButton("sound", label, () => {
    isEnabled = !isEnabled;
    sessionStorage.setItem(soundStorageKey, isEnabled);
    button.setAttribute("aria-pressed", isEnabled);
    if (isEnabled) speakText("Sound on");
    else window.speechSynthesis?.cancel();
  });
  button.setAttribute("aria-pressed", isEnabled);
  document.addEventListener(enableSoundEvent, () => {
    if (!isEnabled) button.click();
  });
  document.addEventListener("click", () => {
    if (isEnabled) resumeAudioContext();
  });
  stream.isNeededWhileHidden = () => isEnabled;

  stream.addListener("board", (summary, previousSummary) => {
    const isNextMove = summary.san && summary.game === previousSummary?.game && summary.ply === previousSummary.ply + 1;
    if (!stream.boardId || !isEnabled) return;
    const prompt = formatOpponentPrompt(summary.opponent);
    const hasOpponent = Boolean(summary.opponent?.colour);
    // Against an opponent, only the moves to make are spoken, so that the player can tell them from the moves made.
    if (prompt && prompt !== formatOpponentPrompt(previousSummary?.opponent)) speakText(prompt);
    else if (isNextMove && !hasOpponent) speakText(formatSpokenMove(summary.san));
  });
  stream.addListener("illegal", (boardId) => {
    showToast(`Illegal move on ${boardId}`, "error");
    if (!isEnabled) return;
    playAlert();
    speakText(stream.boardId ? "Illegal move" : `Illegal move on ${boardId}`);
  });
  return button;
}
