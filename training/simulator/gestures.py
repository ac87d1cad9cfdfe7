"""The motions with which a hand moves pieces, independent of the rules of chess."""

import chess
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from training.scene import build_pose
from training.simulator.scene_setup import Board, SceneSetup
from training.simulator.timeline import PieceTrack, Timeline
from training.view import Floats

# Seconds for the fingers to close or open.
GRIP_SECONDS = 0.06


def find_rest_position(setup: SceneSetup, player: chess.Color, rng: Generator) -> Floats:
    """Returns the nearest point on the side of `player` at which the hand is out of the frame."""
    x = rng.uniform(2, 7) if player else rng.uniform(1, 6)
    yaw = 0 if player else np.pi
    for gap in np.arange(3, 20, 0.5):
        rest_position = np.array([x, -gap if player else 8 + gap, 1.5])
        if not setup.viewpoint.sees_any(
            [*setup.arms[player].compute_surface_points(rest_position, yaw), rest_position * (1, 1, 0)]
        ):
            break
    return rest_position


class Table:
    """The state of the pieces at the end of the script so far. A pose is (x, y, z, yaw, tilt)."""

    def __init__(self, setup: SceneSetup, timeline: Timeline, position: chess.Board, rng: Generator) -> None:
        self.setup = setup
        self.timeline = timeline
        self.rng = rng
        self.offset_deviation = rng.uniform(0.04, 0.11)
        self.standing = {
            square: PieceTrack(shape, self.sample_pose(square, rng.uniform(0, 2 * np.pi)))
            for square, shape in position.piece_map().items()
        }
        timeline.pieces += self.standing.values()
        slots = [(x, y + 0.5) for x in (-1.7, 9.7) for y in range(8)] if rng.random() < 0.4 else []
        # The unused positions for captured pieces within the frame.
        self.free_slots = [slots[i] for i in rng.permutation(len(slots))]

    @property
    def board(self) -> Board:
        """The board's latest displacement."""
        return Board(*self.timeline.board.last)

    def sample_pose(self, square: chess.Square, yaw: float, tilt: float = 0, z: float = 0) -> Floats:
        """Returns a pose on `square`, with random errors in position and `yaw`."""
        dx, dy = self.rng.normal(0, self.offset_deviation, 2).clip(-0.22, 0.22)
        base = self.board.to_table((chess.square_file(square) + 0.5 + dx, chess.square_rank(square) + 0.5 + dy, z))
        return np.array([*base, yaw + self.rng.normal(0, 0.5), tilt])

    def get_height(self, piece: PieceTrack) -> float:
        """Returns the height of `piece` in squares."""
        return self.setup.get_solid(piece.shape).top

    def get_resting_tilt(self, piece: PieceTrack) -> tuple[float, float]:
        """Returns the tilt and the base height at which `piece` stands. An upturned rook stays upturned."""
        return (np.pi, self.get_height(piece)) if piece.last[4] == np.pi else (0, 0)

    def compute_grip_point(self, piece: PieceTrack, pose: Floats) -> Floats:
        """Returns the fingertips' position on `piece` at `pose`, near its highest part."""
        height = self.get_height(piece)
        middle = build_pose(pose[:3], pose[3], 1, pose[4])[:3] @ (0, 0, height / 2, 1)
        return middle + np.array([0, 0, 0.35 * height * abs(np.cos(pose[4]))])

    def sample_toppled_pose(self, piece: PieceTrack) -> Floats:
        """Returns a toppled pose for `piece`, in the one of six random directions with the most clearance."""
        others = np.array([other.last[:2] for other in self.standing.values() if other is not piece])

        def compute_clearance(yaw: float) -> float:
            top = piece.last[:2] + 0.8 * self.get_height(piece) * np.array([np.sin(yaw), -np.cos(yaw)])
            return float(np.linalg.norm(others - top, axis=1).min())

        yaw = max(piece.last[3] + self.rng.uniform(-np.pi, np.pi, 6), key=compute_clearance)
        return np.array([*piece.last[:2], 0.3, yaw, 1.68])

    def bump_board(self, start: float, seconds: float) -> None:
        """Displaces the board and its pieces over `seconds`.

        The total is limited, so that the board stays in the frame.
        """
        before = self.board
        uniform = self.rng.uniform
        heading = uniform(0, 2 * np.pi)
        distance = uniform(0.15, 0.5)
        shifted = np.add(before, (distance * np.cos(heading), distance * np.sin(heading), np.radians(uniform(-3, 3))))
        limits = np.array([0.4, 0.4, np.radians(3)])
        after = Board(*shifted.clip(-limits, limits))
        self.timeline.board.add_motion(start, start + seconds, after)
        for piece in self.standing.values():
            base = after.to_table(before.from_table(piece.last[:3]))
            piece.add_motion(start, start + seconds, (*base, piece.last[3] + after.yaw - before.yaw, piece.last[4]))


class Player:
    """One player's hand. Each gesture starts at `now` and advances it."""

    def __init__(self, table: Table, colour: chess.Color, rng: Generator) -> None:
        self.table = table
        self.rng = rng
        self.hand = table.timeline.hands[colour]
        self.rest_position = table.timeline.rest_positions[colour]
        self.now = 0.0
        self.held: list[PieceTrack] = []
        # When a piece was last set down or taken off its square.
        self.released_at = 0.0
        self.duration_scale = rng.uniform(0.9, 1.15)

    def wait(self, seconds: float) -> None:
        """Holds the hand and its pieces still for `seconds`."""
        for piece in self.held:
            piece.add_motion(self.now, self.now + seconds, piece.last)
        self.now += seconds

    def move_hand(self, target: ArrayLike, arc: float = 0.6, exits_frame: bool = False) -> None:
        """Moves the fingertips and the held pieces to `target`."""
        shift = np.asarray(target) - self.hand.last
        end = self.now + self.sample_duration(shift)
        for piece in self.held:
            piece.add_motion(self.now, end, piece.last + np.pad(shift, (0, 2)), arc, exits_frame)
        self.hand.add_motion(self.now, end, target, arc, exits_frame)
        self.now = end

    def sample_duration(self, shift: Floats) -> float:
        """Returns the seconds that the hand takes to move by `shift`."""
        return float(self.duration_scale * self.rng.uniform(0.9, 1.1) * (0.13 + 0.075 * np.sqrt(np.linalg.norm(shift))))

    def withdraw_hand(self) -> None:
        """Moves the hand out of the frame, with any held pieces."""
        if not self.hand.absent:
            self.move_hand(self.rest_position, arc=0.9, exits_frame=True)
        self.held = []

    def reach_piece(self, piece: PieceTrack) -> None:
        """Moves the fingertips to `piece` and closes them."""
        self.move_hand(self.table.compute_grip_point(piece, piece.last))
        self.wait(GRIP_SECONDS)

    def pick_up_piece(self, square: chess.Square) -> PieceTrack:
        """Reaches for the piece on `square`, grasps it and returns it."""
        self.reach_piece(self.table.standing[square])
        return self.grasp_piece(square)

    def grasp_piece(self, square: chess.Square) -> PieceTrack:
        """Grasps and returns the piece on `square`, where the hand already is."""
        self.held.append(self.table.standing.pop(square))
        self.released_at = self.now
        return self.held[-1]

    def fetch_piece(self, piece: PieceTrack) -> None:
        """Grasps `piece` beside the board or outside the frame."""
        if piece.absent:
            self.withdraw_hand()
            pose = piece.last + np.pad(self.rest_position - self.table.compute_grip_point(piece, piece.last), (0, 2))
            piece.add_motion(self.now, self.now, pose, exits_frame=True)
        else:
            self.reach_piece(piece)
            self.table.free_slots.append((piece.last[0], piece.last[1]))
        self.held.append(piece)

    def fetch_spare(self, shape: chess.Piece, upturned: bool = False) -> PieceTrack:
        """Creates a piece of `shape` outside the frame, grasps it and returns it."""
        piece = PieceTrack(shape, (0, 0, 0, 0, np.pi * upturned), absent=True)
        self.table.timeline.pieces.append(piece)
        self.fetch_piece(piece)
        return piece

    def carry_piece(self, piece: PieceTrack, pose: Floats, arc: float) -> None:
        """Moves the held `piece` to `pose`."""
        start = self.now
        self.held.remove(piece)
        self.move_hand(self.table.compute_grip_point(piece, pose), arc)
        piece.add_motion(start, self.now, pose, arc)
        self.held.append(piece)

    def carry_to_square(self, piece: PieceTrack, square: chess.Square, arc: float = 0.8, height: float = 0) -> None:
        """Moves the held `piece` to `height` above `square`."""
        tilt, z = self.table.get_resting_tilt(piece)
        self.carry_piece(piece, self.table.sample_pose(square, piece.last[3], tilt, z + height), arc)

    def release_piece(self, piece: PieceTrack, square: chess.Square) -> None:
        """Opens the fingers, leaving `piece` on `square`."""
        self.held.remove(piece)
        self.wait(GRIP_SECONDS)
        self.table.standing[square] = piece
        self.released_at = self.now

    def place_piece(self, piece: PieceTrack, square: chess.Square, arc: float = 0.8) -> None:
        """Places the held `piece` on `square`, and grasps any piece that stood there."""
        self.carry_to_square(piece, square, arc)
        if square in self.table.standing:
            captured = self.grasp_piece(square)
            displacement = (0.25, 0.25 * np.sign(self.rest_position[1]), 0.5, 0, 0)
            captured.add_motion(self.now, self.now + GRIP_SECONDS, captured.last + displacement)
            self.held.remove(captured)
            self.release_piece(piece, square)
            self.held.append(captured)
        else:
            self.release_piece(piece, square)

    def move_piece(self, origin: chess.Square, target: chess.Square, arc: float = 0.8) -> None:
        """Picks up the piece on `origin` and places it on `target`."""
        self.place_piece(self.pick_up_piece(origin), target, arc)

    def discard_pieces(self) -> None:
        """Places a single held piece in a free slot beside the board, or else carries what is held out of the frame."""
        if len(self.held) == 1 and self.table.free_slots:
            piece = self.held[0]
            tilt, z = self.table.get_resting_tilt(piece)
            self.carry_piece(piece, np.array([*self.table.free_slots.pop(), z, piece.last[3], tilt]), arc=1.2)
            self.held = []
        elif self.held:
            self.withdraw_hand()
