"""The simulated scene. Its clock advances only when a frame is sent, so CPU load only slows it down."""

from collections.abc import Callable

import chess
from numpy.random import Generator

from training.rig.piece_state import PieceState, find_square
from training.rig.record import Frame, Record
from training.rig.stream import FPS
from training.simulator.gestures import find_rest_position
from training.simulator.robot import Gripper
from training.simulator.scene_factory import sample_lighting
from training.simulator.scene_setup import Piece, SceneSetup, SceneState
from training.simulator.timeline import Timeline


class World:
    """The scene's state and clock, and the ground truth of each frame sent."""

    def __init__(
        self, setup: SceneSetup, send_state: Callable[[SceneState], float], record: Record, rng: Generator
    ) -> None:
        """`send_state` renders and sends one frame, and returns the time of sending."""
        self.setup = setup
        self.send_state = send_state
        self.record = record
        self.rng = rng
        self.timeline = Timeline(
            {colour: find_rest_position(setup, colour, rng) for colour in chess.COLORS}, sample_lighting(rng)
        )
        self.table = PieceState(setup, self.timeline, rng)
        # None while the arm is parked.
        self.gripper: Gripper | None = None
        self.carried: Piece | None = None
        self.sent_state: SceneState | None = None

    @property
    def now(self) -> float:
        """The simulated time in seconds."""
        return len(self.record.frames) / FPS

    def advance_frame(self) -> None:
        """Sends the frame for the current time, and records its ground truth."""
        state = self.timeline.compute_state(self.now)._replace(gripper=self.gripper)
        if self.carried:
            state = state._replace(pieces=(*state.pieces, self.carried))
        if state == self.sent_state:
            truth = self.record.frames[-1]._replace(still=not state.hands and not state.gripper)
        else:
            truth = describe_frame(state, self.setup)
        self.record.frames.append(truth._replace(sent=self.send_state(state)))
        self.sent_state = state

    def wait(self, seconds: float) -> None:
        """Sends frames for `seconds` of simulated time."""
        for _ in range(round(seconds * FPS)):
            self.advance_frame()


def describe_frame(state: SceneState, setup: SceneSetup) -> Frame:
    """Returns the ground truth of a `state` that differs from the previous frame's."""
    board = chess.BaseBoard.empty()
    toppled = set()
    for piece in sorted(state.pieces, key=lambda piece: not piece.tilt):
        if piece.moving or (square := find_square(piece.base, state.board)) is None:
            continue
        board.set_piece_at(square, piece.shape)
        if piece.tilt:
            middle = setup.create_piece_body(piece).pose[:3] @ (0, 0, setup.get_solid(piece.shape).top / 2, 1)
            toppled |= {square, find_square(middle, state.board)}
    names = tuple(sorted(chess.square_name(square) for square in toppled if square is not None))
    surface_points = setup.compute_surface_points(state)
    is_over_board = state.board.is_under_any(surface_points)
    in_frame = setup.viewpoint.sees_any(surface_points)
    return Frame(
        0,
        board.board_fen(),
        names,
        is_over_board and in_frame,
        still=False,
        out_of_sight=is_over_board and not in_frame,
    )
