"""The simulated arm, which moves to the commanded points and grips the piece that is actually there."""

import math

import chess
import numpy as np
from numpy.typing import ArrayLike

from training.rig.faults import Fault, find_free_neighbours, find_free_path_squares
from training.rig.piece_state import SQUARE_MM, compute_horizontal_distance, find_square
from training.rig.record import Grip, Json
from training.rig.stream import FPS
from training.rig.world import World
from training.scene import build_pose
from training.simulator.arms import transform_points
from training.simulator.robot import Gripper
from training.simulator.scene_setup import CENTRE, CORNERS, Piece
from training.view import Floats

# The maximum distance from the fingertips to the base of a piece that they grip.
GRIP_RADIUS_MM = 15
TOUCH_NOISE_MM = 0.3
# The maximum placement error on the board, in squares.
ARM_SCATTER = 0.12
HOVER_SHARE = 0.05
COLLISION = "placed onto an occupied square or slot"


class Arm:
    """Executes the controller's calls in the simulated world, and injects faults."""

    def __init__(self, world: World, park: Floats) -> None:
        self.world = world
        self.table = world.table
        self.rng = world.rng
        self.park = park
        # From the table's squares to the arm's millimetres.
        self.table_to_arm = build_pose(self.rng.uniform(-400, 400, 3), self.rng.uniform(0, 2 * np.pi), SQUARE_MM)
        self.tip = park
        self.closed = False
        self.held: chess.Piece | None = None
        self.picked_at = park
        self.fault: Fault | None = None
        self.transfer_index = -1
        # Whether an injected fault has made the board differ from the plan's assumption.
        self.has_faulted = False

    @property
    def is_parked(self) -> bool:
        """Whether the arm is at its parking position, outside the frame."""
        return self.world.gripper is None

    def to_arm(self, position: ArrayLike) -> Floats:
        """Converts `position` from table squares to the arm's millimetres."""
        return transform_points(np.asarray(position), self.table_to_arm)

    def to_table(self, point: ArrayLike) -> Floats:
        """Converts `point` from the arm's millimetres to table squares."""
        return transform_points(np.asarray(point), np.linalg.inv(self.table_to_arm))

    def measure_calibration_points(self) -> list[Json]:
        """Returns noisy corners and the centre of the playing area, in the format of calibrate_arm."""

        def measure_point(position: ArrayLike) -> Json:
            point = self.to_arm(self.table.board.to_table(position)) + self.rng.normal(0, TOUCH_NOISE_MM, 3)
            return dict(zip("xyz", point.round(2).tolist(), strict=True))

        middle = {"board": {"x": 4 * SQUARE_MM, "y": 4 * SQUARE_MM}, "arm": measure_point(CENTRE)}
        return [*({"corner": name, "arm": measure_point(position)} for name, position in CORNERS.items()), middle]

    def begin_plan(self, fault: Fault | None) -> None:
        """Resets the state for a new plan, into which `fault` is injected."""
        self.fault = fault
        self.transfer_index = -1
        self.has_faulted = False

    def move_to(self, point: ArrayLike) -> None:
        """Moves the fingertips to `point`, in the arm's millimetres."""
        target = self.to_table(point)
        if compute_horizontal_distance(target, self.park) > 0.1:
            self.animate_motion(target)
        elif not self.is_parked:
            if self.rng.random() < HOVER_SHARE:
                self.hover_over_edge()
            self.animate_motion(self.park)
            self.world.gripper = None
            self.world.advance_frame()

    def grip(self, closed: bool) -> None:
        """Closes or opens the fingers, picking up or placing a piece."""
        self.closed = closed
        if closed:
            self.pick_piece()
        else:
            self.place_piece()
        self.send_frame()

    def animate_motion(self, target: Floats) -> None:
        """Moves the fingertips to `target`, in table squares, sending a frame at each step."""
        origin = self.tip
        frames = math.ceil(FPS * 0.14 * np.sqrt(np.linalg.norm(target - origin)))
        for fraction in np.linspace(0, 1, frames + 1)[1:]:
            self.tip = origin + (target - origin) * fraction * fraction * (3 - 2 * fraction)
            self.send_frame()

    def hover_over_edge(self) -> None:
        """Pauses on the way to the parking position, with the gripper just inside the board's edge."""
        self.world.record.add_incident("arm hovered")
        outwards = (self.park - CENTRE) * (1, 1, 0)
        position = CENTRE + outwards / abs(outwards).max() * self.rng.uniform(3.2, 4) + (0, 0, self.park[2])
        self.animate_motion(self.table.board.to_table(position))
        self.world.wait(self.rng.uniform(2, 4))

    def send_frame(self) -> None:
        """Copies the gripper and its piece into the world, and sends one frame."""
        x, y, z = self.tip.tolist()
        self.world.gripper = Gripper((x, y, z), self.closed)
        base = (x, y, max(z - self.picked_at[2], 0))
        self.world.carried = Piece(self.held, base, moving=True) if self.held else None
        self.world.advance_frame()

    def get_due_fault(self) -> str | None:
        """Returns the kind of the fault for the current transfer, or None."""
        return self.fault.kind if self.fault and self.fault.transfer_index == self.transfer_index else None

    def pick_piece(self) -> None:
        """Records the grip error, and grips the nearest piece if it is within GRIP_RADIUS_MM."""
        self.transfer_index += 1
        piece = min(
            [*self.table.standing.values(), *self.table.graveyard_pieces],
            key=lambda p: compute_horizontal_distance(p.last, self.tip),
        )
        error = SQUARE_MM * compute_horizontal_distance(piece.last, self.tip)
        record = self.world.record
        square = find_square(self.tip, self.table.board)
        if square is not None and square in self.table.standing:
            name = chess.square_name(square)
            symbol = piece.shape.symbol()
            record.grips.append(Grip(len(record.frames), name, symbol, round(error, 2)))
        if self.get_due_fault() == "missed_grip":
            self.has_faulted = True
        elif error > GRIP_RADIUS_MM:
            record.add_incident("gripped nothing")
        else:
            self.table.remove_piece(piece)
            self.held = piece.shape
            self.picked_at = self.tip

    def place_piece(self) -> None:
        """Releases the held piece at the fingertips, or applies the due fault."""
        shape = self.held
        self.held = None
        if shape is None:
            return
        if kind := self.get_due_fault():
            self.has_faulted = True
            self.misplace_piece(shape, kind)
            return
        if self.table.is_occupied(self.tip):
            self.world.record.add_incident("collided after a fault" if self.has_faulted else COLLISION)
        on_board = self.table.board.is_under_any([self.tip])
        self.table.add_piece(shape, self.tip + self.table.sample_offset(ARM_SCATTER * on_board))

    def misplace_piece(self, shape: chess.Piece, kind: str) -> None:
        """Topples, drops or misplaces a piece of `shape`, according to the fault `kind`."""
        if kind == "toppled":
            self.table.add_toppled_piece(shape, self.tip + self.table.sample_offset(0.4))
            return
        squares = find_free_path_squares(self.table, self.picked_at, self.tip) if kind == "drop" else []
        if kind == "drop" and not squares and self.table.board.is_under_any([self.tip]):
            self.world.record.add_incident("piece lost")
            return
        square = int(self.rng.choice(squares or find_free_neighbours(self.table, self.picked_at, self.tip)))
        self.table.add_piece(shape, self.table.compute_centre(square) + self.table.sample_offset(ARM_SCATTER))
