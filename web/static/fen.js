// Parses and formats FEN. A placement is a Map from a square's name to a piece's FEN letter.

export const startFen = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";

// In FEN order: from a8 along each rank to h1.
export const squareNames = [..."87654321"].flatMap((rank) => [..."abcdefgh"].map((file) => file + rank));

// Accepts an incomplete FEN, as while it is being typed, and ignores invalid letters.
export function parsePlacement(fen = "") {
  const [placementField] = fen.trim().split(" ");
  const letters = placementField.replaceAll("/", "").replace(/[1-8]/g, (count) => ".".repeat(count));
  const entries = squareNames.map((square, index) => [square, letters[index] ?? "."]);
  return new Map(entries.filter(([, piece]) => /[pnbrqk]/i.test(piece)));
}

export function formatPlacement(placement) {
  const letters = squareNames.map((square) => placement.get(square) ?? ".").join("");
  const ranks = letters.match(/.{8}/g);
  return ranks.join("/").replace(/\.+/g, (emptySquares) => emptySquares.length);
}

export const isBlackToMove = (fen) => fen.split(" ")[1] === "b";

export const getCastlingRights = (fen) => fen.split(" ")[2] ?? "";

export const getMoveNumber = (fen) => Number(fen.split(" ")[5]) || 1;

// Returns the base name of the piece's SVG file, which is also its CSS class, such as wK.
export const getPieceImageName = (piece) => (piece === piece.toUpperCase() ? "w" : "b") + piece.toUpperCase();
