// Package game defines the values of standard chess: squares, pieces, placements, positions with their move
// history, outcomes, and continuous board coordinates. It is the only package that imports the chess library.
//
// Its subpackages turn model output into a game:
//
//   - observation holds the model output for one frame, and its costs for each piece on each square.
//   - tracker decodes a sequence of observations into events.
//   - record defines those events, and the game record that they build.
//   - pgn parses, formats and stores PGN text.
//   - gametest generates synthetic observations for tests.
package game
