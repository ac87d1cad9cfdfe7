"""The true state of every piece: on a square, in the graveyard, or toppled."""

import chess
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from training.simulator.gestures import Table
from training.simulator.scene_setup import Board, SceneSetup
from training.simulator.timeline import PieceTrack, Timeline
from training.view import Floats

Layout = dict[chess.Square, chess.Piece]
SQUARE_MM = 55
# The maximum distance from a square's centre at which a person places a piece, in squares.
HUMAN_SCATTER = 0.25


class PieceState(Table):
    """A Table that also tracks the graveyard and toppled pieces, and can change instantly."""

    def __init__(self, setup: SceneSetup, timeline: Timeline, rng: Generator) -> None:
        super().__init__(setup, timeline, chess.Board(), rng)
        # A person's captures leave the frame, because only the arm uses the graveyard.
        self.free_slots = []
        self.graveyard_pieces: list[PieceTrack] = []
        self.toppled: list[PieceTrack] = []

    def sample_pose(self, square: chess.Square, yaw: float, tilt: float = 0, z: float = 0) -> Floats:
        """Returns a pose within HUMAN_SCATTER of the centre of `square`."""
        x, y, _ = self.compute_centre(square) + self.sample_offset(HUMAN_SCATTER)
        return np.array([x, y, z, yaw + self.rng.normal(0, 0.5), tilt])

    def compute_centre(self, square: chess.Square) -> Floats:
        """Returns the centre of `square` in table coordinates."""
        return self.board.to_table((chess.square_file(square) + 0.5, chess.square_rank(square) + 0.5, 0))

    def sample_offset(self, max_distance: float) -> Floats:
        """Returns a random horizontal offset of at most `max_distance`."""
        heading = self.rng.uniform(0, 2 * np.pi)
        return self.rng.uniform(0, max_distance) * np.array([np.cos(heading), np.sin(heading), 0])

    def add_piece(self, shape: chess.Piece, base: Floats) -> PieceTrack:
        """Stands a piece of `shape` at `base` instantly, or topples it if that position is occupied."""
        square = find_square(base, self.board)
        if self.is_occupied(base):
            return self.add_toppled_piece(shape, base + self.sample_offset(0.5))
        piece = PieceTrack(shape, (*base[:2], 0, self.rng.uniform(0, 2 * np.pi), 0))
        self.timeline.pieces.append(piece)
        if square is None:
            self.graveyard_pieces.append(piece)
        else:
            self.standing[square] = piece
        return piece

    def add_toppled_piece(self, shape: chess.Piece, base: Floats) -> PieceTrack:
        """Adds a toppled piece of `shape` at `base` instantly."""
        piece = PieceTrack(shape, self.sample_toppled_pose(PieceTrack(shape, (*base[:2], 0, 0, 0))))
        self.timeline.pieces.append(piece)
        self.toppled.append(piece)
        return piece

    def remove_piece(self, piece: PieceTrack) -> None:
        """Removes `piece` from the scene instantly."""
        self.timeline.pieces.remove(piece)
        self.standing = {square: other for square, other in self.standing.items() if other is not piece}
        self.graveyard_pieces = [other for other in self.graveyard_pieces if other is not piece]
        self.toppled = [other for other in self.toppled if other is not piece]

    def is_occupied(self, position: Floats) -> bool:
        """Reports whether a piece stands on the square or graveyard slot at `position`."""
        is_slot_occupied = any(
            compute_horizontal_distance(piece.last, position) < 0.6 for piece in self.graveyard_pieces
        )
        return is_slot_occupied or find_square(position, self.board) in self.standing

    def matches_layout(self, layout: Layout) -> bool:
        """Reports whether the standing pieces equal `layout` and none is toppled."""
        return not self.toppled and self.get_layout() == layout

    def get_layout(self) -> Layout:
        """Returns the standing pieces by square."""
        return {square: piece.shape for square, piece in self.standing.items()}


def find_square(position: ArrayLike, board: Board) -> chess.Square | None:
    """Returns the square under the table point `position`, or None outside the playing area."""
    x, y, _ = board.from_table(position)
    return chess.square(int(x), int(y)) if 0 <= x < 8 and 0 <= y < 8 else None


def compute_horizontal_distance(a: Floats, b: Floats) -> float:
    """Returns the distance between `a` and `b` in x and y."""
    return float(np.linalg.norm(a[:2] - b[:2]))
