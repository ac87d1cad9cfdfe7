"""The faults that are injected into the arm's moves, and their schedule."""

from collections.abc import Sequence
from typing import NamedTuple

import chess
import numpy as np
from numpy.random import Generator

from training.rig.piece_state import PieceState, compute_horizontal_distance, find_square
from training.rig.record import Json
from training.view import Floats

FAULT_KINDS = ("missed_grip", "drop", "wrong_square", "toppled")


class Fault(NamedTuple):
    """One fault to inject into a move."""

    kind: str
    # The index of the move's pick to which the fault applies.
    transfer_index: int


class FaultSchedule:
    """Spaces faults evenly and cycles through their kinds, so that a short run is representative."""

    def __init__(self, share: float, kinds: Sequence[str], rng: Generator) -> None:
        self.share = share
        self.kinds = kinds
        self.rng = rng
        self.credit = rng.random()
        self.pending_kinds: list[str] = []

    def choose_fault(self, steps: list[Json]) -> Fault | None:
        """Returns the fault for a plan with `steps`, or None if none is due."""
        self.credit += self.share
        if self.credit < 1:
            return None
        self.credit -= 1
        self.pending_kinds = self.pending_kinds or self.rng.permutation(self.kinds).tolist()
        kind = self.pending_kinds.pop()
        place_steps = steps[1::2]
        # The camera cannot detect a piece that is misplaced in the graveyard.
        suitable = [i for i, step in enumerate(place_steps) if "square" in step or kind in ("missed_grip", "drop")]
        return Fault(kind, int(self.rng.choice(suitable)))


def find_free_path_squares(table: PieceState, origin: Floats, target: Floats) -> list[chess.Square]:
    """Returns the free squares between `origin` and `target`, excluding their own."""
    crossed = {find_square(point, table.board) for point in np.linspace(origin, target, 30)}
    crossed -= {find_square(origin, table.board), find_square(target, table.board), *table.standing}
    return sorted(square for square in crossed if square is not None)


def find_free_neighbours(table: PieceState, origin: Floats, target: Floats) -> list[chess.Square]:
    """Returns the free squares nearest to `target`, excluding its own and that of `origin`."""
    ends = {find_square(origin, table.board), find_square(target, table.board)}
    distances = {
        square: compute_horizontal_distance(table.compute_centre(square), target)
        for square in set(chess.SQUARES) - {*ends, *table.standing}
    }
    return sorted(square for square, gap in distances.items() if gap < min(distances.values()) + 0.5)
