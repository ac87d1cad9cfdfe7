"""The objects that are constant throughout a game, and their state at one instant.

Table coordinates are in squares. Until the board is bumped, a1's outer corner is the origin, with x towards h1 and y
towards a8.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import chess
import numpy as np
from numpy.typing import ArrayLike, NDArray

from training.materials import Surface
from training.scene import Body, Scene, build_pose
from training.simulator.arms import Arm
from training.simulator.robot import Gripper, Robot
from training.solids import Solid
from training.view import CLASSES, FOREIGN, Bytes, Floats

CORNERS = {"a1": (0, 0, 0), "h1": (8, 0, 0), "h8": (8, 8, 0), "a8": (0, 8, 0)}
CENTRE = np.array([4.0, 4.0, 0.0])


class Piece(NamedTuple):
    """A piece's type, colour and pose at one instant."""

    shape: chess.Piece
    base: tuple[float, float, float]
    yaw: float = 0
    tilt: float = 0
    moving: bool = False


class Hand(NamedTuple):
    """A hand's owner and pose at one instant."""

    player: chess.Color
    fingertips: tuple[float, float, float]
    # At 0 it points towards +y.
    yaw: float


class Board(NamedTuple):
    """The board's translation, and its rotation about its centre."""

    x: float = 0
    y: float = 0
    yaw: float = 0

    def to_table(self, points: ArrayLike) -> Floats:
        """Converts `points` from board to table coordinates."""
        return (np.asarray(points) - CENTRE) @ self.compute_rotation().T + CENTRE + (self.x, self.y, 0)

    def from_table(self, points: ArrayLike) -> Floats:
        """Converts `points` from table to board coordinates."""
        return (np.asarray(points) - CENTRE - (self.x, self.y, 0)) @ self.compute_rotation() + CENTRE

    def is_under_any(self, points: ArrayLike) -> bool:
        """Reports whether any of `points` is over the playing area."""
        return bool((abs(self.from_table(points)[:, :2] - 4) < 4).all(axis=1).any())

    def compute_rotation(self) -> Floats:
        """Returns the 3 by 3 matrix of the board's yaw."""
        return build_pose((0, 0, 0), self.yaw, 1)[:3, :3]


@dataclass(frozen=True, eq=False)
class Lighting:
    """The lamps, the ambient light and the exposure."""

    lamps: NDArray[Any]
    ambient: Floats
    # The fraction of the scene's light that reaches the sensor, and a constant that is added to it.
    gain: float = 1
    stray_light: float = 0

    @property
    def is_dark(self) -> bool:
        """Whether the gain is too low for the board to be visible."""
        return self.gain < 0.05


class SceneState(NamedTuple):
    """The state of everything that can change, at one instant."""

    pieces: tuple[Piece, ...]
    hands: tuple[Hand, ...]
    board: Board
    lighting: Lighting
    gripper: Gripper | None = None


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """A pinhole camera's position, ray matrix and frame size."""

    camera_position: Floats
    # From a pixel (column, row, 1) to its ray direction.
    rays: Floats
    size: tuple[int, int]

    def project_points(self, points: ArrayLike) -> Floats:
        """Returns the (column, row) of each of `points`."""
        projected = (np.asarray(points) - self.camera_position) @ np.linalg.inv(self.rays).T
        return projected[:, :2] / np.maximum(projected[:, 2:], 1e-4)

    def sees_any(self, points: ArrayLike) -> bool:
        """Reports whether any of `points` projects into the frame."""
        pixels = self.project_points(points)
        return bool(((pixels >= 0) & (pixels < self.size)).all(axis=1).any())


@dataclass(frozen=True, eq=False)
class SceneSetup:
    """The camera, solids and materials of one game."""

    viewpoint: Viewpoint
    # From pawn to king.
    solids: list[Solid]
    arms: dict[chess.Color, Arm]
    materials: NDArray[Any]
    stencil: Bytes
    unevenness: float
    seed: float
    robot: Robot | None = None

    def get_solid(self, shape: chess.Piece) -> Solid:
        """Returns the solid for the piece type of `shape`."""
        return self.solids[shape.piece_type - 1]

    def create_piece_body(self, piece: Piece) -> Body:
        """Returns the body of `piece`, labelled FOREIGN while it moves."""
        material = Surface.WHITE if piece.shape.color else Surface.BLACK
        label = FOREIGN if piece.moving else CLASSES.index(piece.shape.symbol())
        return Body(self.get_solid(piece.shape), build_pose(piece.base, piece.yaw, 1, piece.tilt), material, label)

    def list_limb_solids(self) -> list[Solid]:
        """Returns the solids of all hands and arms."""
        human = [part for arm in self.arms.values() for part in (arm.hand, arm.upper)]
        return human + list(self.robot.surfaces if self.robot else ())

    def create_limb_bodies(self, state: SceneState) -> list[Body]:
        """Returns the bodies of the hands and arms in `state`."""
        human = [
            body for hand in state.hands for body in self.arms[hand.player].create_bodies(hand.fingertips, hand.yaw)
        ]
        return human + (self.robot.create_bodies(state.gripper) if self.robot and state.gripper else [])

    def compute_surface_points(self, state: SceneState) -> Floats:
        """Returns points on the surface of every hand and arm in `state`."""
        human = [self.arms[hand.player].compute_surface_points(hand.fingertips, hand.yaw) for hand in state.hands]
        robot = self.robot.compute_surface_points(state.gripper) if self.robot and state.gripper else np.zeros((0, 3))
        return np.vstack([*human, robot])

    def build_scene(self, state: SceneState, bodies: list[Body]) -> Scene:
        """Returns the tracer's scene for `bodies`, with the lighting and board displacement of `state`."""
        view = self.viewpoint
        lighting = state.lighting
        board = state.board
        board_transform = np.array([*board.compute_rotation()[:2], (0, 0, 0), board.from_table((0, 0, 0))])
        return Scene(
            view.camera_position,
            view.rays,
            lighting.lamps,
            lighting.ambient,
            self.materials,
            self.stencil,
            board_transform,
            unevenness=self.unevenness,
            seed=self.seed,
            bodies=bodies,
        )

    def is_obstructed(self, state: SceneState) -> bool:
        """Reports whether a hand or an arm is over the playing area, or hides any of it or of a piece on it."""
        camera_position = self.viewpoint.camera_position
        surface_points = self.compute_surface_points(state)
        on_board = state.board.is_under_any
        surface_points = surface_points[surface_points[:, 2] < camera_position[2]]

        def project_to_height(height: float) -> Floats:
            return camera_position + (surface_points - camera_position) * (
                (camera_position[2] - height) / (camera_position[2] - surface_points[:, 2:])
            )

        def is_hidden(piece: Piece) -> bool:
            solid = self.get_solid(piece.shape)
            transform = self.create_piece_body(piece).pose[:3]
            for height, radius in zip(solid.heights[::8], solid.radii[::8], strict=True):
                centre = transform @ (0, 0, height, 1)
                near = np.linalg.norm(project_to_height(centre[2]) - centre, axis=1) < radius
                if (near & (surface_points[:, 2] > centre[2])).any():
                    return True
            return False

        if on_board(surface_points) or on_board(project_to_height(0)):
            return True
        # Cull the points that are far from the line of sight to every piece.
        surface_points = surface_points[(abs(project_to_height(1) - CENTRE) < 6.5).all(axis=1)]
        return len(surface_points) > 0 and any(is_hidden(piece) for piece in state.pieces if on_board([piece.base]))
