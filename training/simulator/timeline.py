"""The state of a scene as a function of time in seconds, independent of the frame rate."""

from bisect import bisect_right
from typing import NamedTuple

import chess
import numpy as np
from numpy.typing import ArrayLike

from training.simulator.scene_setup import Board, Hand, Lighting, Piece, SceneState
from training.view import Floats

# The arm's rotation, in radians, for each square that the hand moves sideways.
YAW_PER_SQUARE = 0.07


class Motion(NamedTuple):
    """One interpolation from `origin` at the time `start` to `target` at the time `end`."""

    start: float
    end: float
    origin: Floats
    target: Floats
    # The height above the straight line at the midpoint.
    arc: float
    # Whether it ends outside the frame, after which the object is not rendered.
    exits_frame: bool


class Track:
    """A vector that is interpolated with smoothstep between targets. `arc` applies to its third component."""

    def __init__(self, value: ArrayLike, absent: bool = False) -> None:
        first = np.asarray(value, float)
        self.motions = [Motion(-1, -1, first, first, 0, absent)]

    @property
    def last(self) -> Floats:
        """The value after the last motion."""
        return self.motions[-1].target

    @property
    def absent(self) -> bool:
        """Whether the last motion ends outside the frame."""
        return self.motions[-1].exits_frame

    def add_motion(
        self, start: float, end: float, target: ArrayLike, arc: float = 0, exits_frame: bool = False
    ) -> None:
        """Appends a motion to `target`. Raises ValueError if it starts before the previous one ends."""
        if start < self.motions[-1].end:
            raise ValueError(f"a motion starts at {start} s, before the previous one ends at {self.motions[-1].end} s")
        self.motions.append(Motion(start, end, self.last, np.asarray(target, float), arc, exits_frame))

    def find_motion(self, time: float) -> Motion:
        """Returns the last motion that starts at or before `time`."""
        return self.motions[bisect_right(self.motions, time, key=lambda motion: motion.start) - 1]

    def compute_value(self, time: float) -> list[float] | None:
        """Returns the value at `time`, or None while the object is outside the frame."""
        motion = self.find_motion(time)
        if time >= motion.end:
            return None if motion.exits_frame else motion.target.tolist()
        fraction = (time - motion.start) / (motion.end - motion.start)
        value = motion.origin + (motion.target - motion.origin) * fraction * fraction * (3 - 2 * fraction)
        value[2] += motion.arc * np.sin(np.pi * fraction)
        return value.tolist()


class PieceTrack(Track):
    """The track of a piece's (x, y, z, yaw, tilt)."""

    def __init__(self, shape: chess.Piece, value: ArrayLike, absent: bool = False) -> None:
        super().__init__(value, absent)
        self.shape = shape


class Timeline:
    """The tracks of the pieces, the hands and the board, and the lighting changes."""

    def __init__(self, rest_positions: dict[chess.Color, Floats], lighting: Lighting) -> None:
        """`rest_positions` are the players' fingertip positions outside the frame."""
        self.rest_positions = rest_positions
        self.hands = {player: Track(rest_position, absent=True) for player, rest_position in rest_positions.items()}
        self.pieces: list[PieceTrack] = []
        self.board = Track(Board())
        self.lighting_changes = [(0.0, lighting)]

    def compute_state(self, time: float) -> SceneState:
        """Returns the state of the scene at `time`."""
        pieces = []
        hands = []
        for track in self.pieces:
            if value := track.compute_value(time):
                x, y, z, yaw, tilt = value
                # A piece that moves with the board is rendered as static.
                moving = track.find_motion(time).end > time >= self.board.find_motion(time).end
                pieces.append(Piece(track.shape, (x, y, z), yaw, tilt, moving))
        for player, hand in self.hands.items():
            if value := hand.compute_value(time):
                x, y, z = value
                sideways = YAW_PER_SQUARE * (self.rest_positions[player][0] - x)
                hands.append(Hand(player, (x, y, z), sideways if player else np.pi - sideways))
        lighting = next(lighting for start, lighting in reversed(self.lighting_changes) if start <= time)
        return SceneState(tuple(pieces), tuple(hands), Board(*self.board.compute_value(time) or ()), lighting)
