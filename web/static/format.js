// Formats states, results and moves as text.
import { getMoveNumber, isBlackToMove } from "./fen.js";

const labelsByState = new Map([
  ["starting", { text: "Starting", variant: "neutral" }],
  ["no_camera", { text: "No camera", variant: "error" }],
  ["no_board", { text: "Board not in view", variant: "error" }],
  ["waiting", { text: "Setting up", variant: "neutral" }],
  ["playing", { text: "Live", variant: "success" }],
  ["out_of_sync", { text: "Out of sync", variant: "warning" }],
  ["paused", { text: "Paused", variant: "neutral" }],
  ["finished", { text: "Finished", variant: "neutral" }],
]);

export const pieceTypeNames = { P: "pawn", N: "knight", B: "bishop", R: "rook", Q: "queen", K: "king" };

export const formatResult = (result = "") => result.replaceAll("1/2", "½").replace("-", "–");

// Returns the text and the colour variant of a board's state chip.
export function getStateLabel(board) {
  if (board.result) return { text: formatResult(board.result), variant: "solid" };
  if (board.offline) return { text: "Offline", variant: "error" };
  if (board.analysis && board.state === "playing") return { text: "Analysis", variant: "neutral" };
  return labelsByState.get(board.state) ?? { text: board.state, variant: "neutral" };
}

// Returns text such as "12. Nf3" or "12… Nf6". fen is the position after the move.
export function formatNumberedMove({ san, fen }) {
  if (!san || !fen) return "";
  return isBlackToMove(fen) ? `${getMoveNumber(fen)}. ${san}` : `${getMoveNumber(fen) - 1}… ${san}`;
}

export const formatEventTitle = ({ event, round }) => [event, round && `Round ${round}`].filter(Boolean).join(" · ");

export const formatDuration = (seconds) => (seconds % 60 ? `${seconds} s` : `${seconds / 60} min`);

// Capitalises text, and adds a full stop unless it ends in punctuation.
export const formatSentence = (text) => text.charAt(0).toUpperCase() + text.slice(1).replace(/([^.?!])$/, "$1.");

// Converts SAN to text for speech synthesis. Files are in capitals, or a voice would pronounce "a" as the article.
export function formatSpokenMove(san) {
  const suffix = { "+": ", check", "#": ", checkmate" }[san.at(-1)] ?? "";
  if (san.startsWith("O-O")) return `castles ${san.startsWith("O-O-O") ? "queenside" : "kingside"}${suffix}`;
  const wordsByToken = { ...pieceTypeNames, x: "takes", "=": "promotes to" };
  const tokens = san.match(/[a-h][1-8]|[^+#]/g) ?? [];
  return tokens.map((token) => wordsByToken[token] ?? token.toUpperCase()).join(" ") + suffix;
}
