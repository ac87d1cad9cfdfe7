"""Random scenes: the positions of the camera, the lights, the pieces and any occluders."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from training.assets import Assets
from training.materials import Surface, sample_materials
from training.positions import sample_position
from training.shared_shapes import SharedShapes
from training.solids import Solid
from training.view import FOREIGN, NETWORK_VIEW, Bytes, Floats, Ints

MAX_BODIES = 64
# The tilt of a piece on its side.
TOPPLED_TILT = 1.65
LIGHT = np.dtype([("position", "f4", 3), ("colour", "f4", 3), ("softness", "f4")])
# The heights at which a piece's radius is sampled to describe its shape.
OUTLINE_HEIGHTS = np.linspace(0.04, 1.9, 14)
# The printed board's x and y from the world's x, y, x·y and 1.
IDENTITY_BOARD_TRANSFORM = np.array([[1.0, 0, 0], [0, 1, 0], [0, 0, 0], [0, 0, 0]])


@dataclass
class Body:
    """A solid with a pose, materials and the label of its pixels."""

    solid: Solid
    pose: Floats
    material: Surface
    label: int
    brightness: float = 1.0
    # The coefficients of a cubic in the height that divides the solid's width.
    bulge: ArrayLike = (0, 0, 0)
    # Where this plane of the solid is positive, it is made of `trim_material`: a sleeve, or a piece's tip.
    trim_plane: tuple[float, float, float, float] = (0, 0, 0, -1)
    trim_material: Surface = Surface.SLEEVE


@dataclass
class Scene:
    """The tracer's input for one image, and its training labels."""

    camera: Floats
    # From a pixel (column, row, 1) to its ray direction.
    rays: Floats
    lights: NDArray[Any]
    ambient: Floats
    materials: NDArray[Any]
    stencil: Bytes
    board_transform: Floats = field(default_factory=IDENTITY_BOARD_TRANSFORM.copy)
    # The amplitude of the board's waves, and their angular frequencies along x and y.
    ripple: ArrayLike = (0, 0, 0)
    unevenness: float = 0
    seed: float = 0
    bodies: list[Body] = field(default_factory=list)
    grid: Ints = field(default_factory=lambda: np.zeros((8, 8), int))
    # Each base's distance from its square's centre, rightwards and away from the camera.
    offsets: Floats = field(default_factory=lambda: np.zeros((2, 8, 8), np.float32))
    # For each piece type, its radius at OUTLINE_HEIGHTS.
    outlines: Floats = field(default_factory=lambda: np.zeros((6, len(OUTLINE_HEIGHTS)), np.float32))
    # The squares that hold an object that is not a piece.
    debris: NDArray[np.bool_] = field(default_factory=lambda: np.zeros((8, 8), bool))
    # False if only labelled examples can identify White.
    has_lighter_side: bool = True


def build_pose(position: ArrayLike, yaw: float, scale: ArrayLike, tilt: float = 0) -> Floats:
    """Returns the 4 by 4 matrix that scales, rotates by `tilt` about x and by `yaw` about z, then translates."""
    cos = np.cos(yaw)
    sin = np.sin(yaw)
    cos_tilt = np.cos(tilt)
    sin_tilt = np.sin(tilt)
    matrix = np.array(
        [
            [cos, -sin * cos_tilt, sin * sin_tilt, 0],
            [sin, cos * cos_tilt, -cos * sin_tilt, 0],
            [0, sin_tilt, cos_tilt, 0],
            [0, 0, 0, 1],
        ]
    )
    matrix[:3, :3] *= np.asarray(scale)
    matrix[:3, 3] = position
    return matrix


def compute_orbit_point(azimuth: float, elevation: float, distance: float) -> Floats:
    """Returns the point at `distance` from the board's centre. Angles are in degrees; azimuth 0 is the near side."""
    a, e = np.radians([azimuth, elevation])
    direction = np.array([np.sin(a) * np.cos(e), -np.cos(a) * np.cos(e), np.sin(e)])
    return np.array([4, 4, 0]) + distance * direction


def compute_pinhole_rays(camera: Floats, size: tuple[int, int], fill: float) -> Floats:
    """Returns the ray matrix of a pinhole camera aimed at the board, which spans the fraction `fill` of the image."""
    forward = (np.array([4, 4, 0]) - camera) / np.linalg.norm(np.array([4, 4, 0]) - camera)
    right = np.cross(forward, [0, 0, 1]) / np.linalg.norm(np.cross(forward, [0, 0, 1]))
    axes = np.array([right, np.cross(forward, right), forward])
    half = np.array(size) / 2
    corners = (np.array([[0, 0, 0], [8, 0, 0], [8, 8, 0], [0, 8, 0]]) - camera) @ axes.T
    focal = fill * (half / abs(corners[:, :2] / corners[:, 2:])).min()
    return axes.T @ np.array([[1, 0, -half[0]], [0, 1, -half[1]], [0, 0, focal]])


def sample_camera(rng: Generator) -> Floats:
    """Returns a camera position from overhead down to 14° of elevation."""
    uniform = rng.uniform
    variant = rng.random()
    distance = float(np.exp(uniform(np.log(8), np.log(24))))
    if variant < 0.36:
        return compute_orbit_point(uniform(0, 360), uniform(72, 90), distance)
    if variant < 0.5:  # a rectified image does not show on which side the camera was
        return compute_orbit_point(uniform(0, 360), uniform(48, 75), distance)
    azimuth = uniform(-52, 52) if rng.random() < 0.5 else rng.normal(0, 8)
    elevation = uniform(45, 75) if variant < 0.74 else uniform(28, 45) if variant < 0.91 else uniform(14, 28)
    return compute_orbit_point(azimuth, elevation, max(distance, 9.5, 4 / np.sin(np.radians(elevation))))


def sample_lights(rng: Generator) -> tuple[NDArray[Any], Floats]:
    """Returns up to three lamps and the ambient light, which together illuminate the table to about 1."""
    uniform = rng.uniform
    lights = np.zeros(3, LIGHT)
    shares = rng.dirichlet([1.5, 2.2, 0.8, 0.6]) * [1, 1, rng.random() < 0.7, rng.random() < 0.35] + [0.06, 0.03, 0, 0]
    # Blue daylight beside a warm lamp tints the shadows.
    warmth = rng.normal(0, uniform(0, 0.3), (4, 1))
    colours = (shares / shares.sum())[:, None] * np.exp(warmth * [-1, 0, 1])
    for light, colour in zip(lights, colours[1:], strict=True):
        elevation = uniform(18, 88) if rng.random() < 0.5 else uniform(25, 60)
        light["position"] = compute_orbit_point(uniform(0, 360), elevation, uniform(14, 50))
        light["softness"] = np.exp(uniform(-3.7, -0.7))
        light["colour"] = colour / max(np.sin(np.radians(elevation)), 0.55)
    return lights, colours[0]


class ScaledPieceSet:
    """A set of pieces with one scene's random proportions."""

    def __init__(self, rng: Generator, solids: list[Solid]) -> None:
        self.rng = rng
        self.solids = solids
        width = rng.uniform(0.78, 1.22)
        self.sizes = rng.normal(1, 0.025, (6, 2)) * (width, width * rng.uniform(0.82, 1.12))
        # Each cubic interpolates three random widths, partly shared by the whole set.
        height_fractions = np.array([1, 2, 3]) / 3
        width_changes = rng.normal(0, 0.045, 3) + rng.normal(0, 0.03, (6, 3))
        self.bulges = np.linalg.solve(height_fractions[:, None] ** [1, 2, 3], np.clip(width_changes, -0.1, 0.15).T).T
        self.has_contrasting_tip = rng.random(6) < np.array([0, 0, 0.9, 0, 0.6, 0.7]) * (rng.random() < 0.12)

    def create_body(self, piece_class: int, position: ArrayLike, label: int, tilt: float = 0) -> Body:
        """Returns a body of `piece_class` with its base at `position` and a random yaw."""
        i = (piece_class - 1) % 6
        materials = (Surface.WHITE, Surface.BLACK)[:: 1 if piece_class <= 6 else -1]
        width_scale, height_scale = self.sizes[i]
        transform = build_pose(position, self.rng.uniform(0, 2 * np.pi), (width_scale, width_scale, height_scale), tilt)
        body = Body(self.solids[i], transform, materials[0], label, self.rng.uniform(0.88, 1.05), self.bulges[i])
        if self.has_contrasting_tip[i]:
            body.trim_plane = (0, 0, 1, -0.92 * body.solid.top)
            body.trim_material = materials[1]
        return body

    def compute_outlines(self) -> Floats:
        """Returns the radius of each piece type at OUTLINE_HEIGHTS."""
        rows = []
        for solid, (width_scale, height_scale), bulge in zip(self.solids, self.sizes, self.bulges, strict=True):
            width_divisor = 1 + np.linspace(0, 1, len(solid.radii))[:, None] ** [1, 2, 3] @ bulge
            rows.append(
                np.interp(OUTLINE_HEIGHTS, solid.heights * height_scale, solid.radii * width_scale / width_divisor)
            )
        return np.array(rows, np.float32)


def generate_scene(rng: Generator, assets: Assets, shapes: SharedShapes) -> Scene:
    """Returns a scene with a random camera, position, objects beside the board and up to two occluders."""
    piece_set = ScaledPieceSet(rng, shapes.pieces)
    scene = populate_scene(rng, assets, shapes, piece_set, sample_camera(rng))
    scene.bodies += generate_side_objects(rng, piece_set, shapes)
    for _ in range(rng.choice([0, 1, 2], p=[0.7, 0.26, 0.04])):
        scene.bodies += generate_occluder(rng, piece_set, shapes, camera_height=scene.camera[2])
    return scene


def populate_scene(
    rng: Generator,
    assets: Assets,
    shapes: SharedShapes,
    piece_set: ScaledPieceSet,
    camera: Floats,
    grid: Ints | None = None,
) -> Scene:
    """Returns a scene with only the pieces of `grid`, or of a random position. Its bodies are in row-major order."""
    uniform = rng.uniform
    materials = sample_materials(rng, len(assets.textures))
    stencil = shapes.stencils[rng.integers(2)]
    scene = Scene(
        camera, NETWORK_VIEW.compute_rays(camera), *sample_lights(rng), materials, stencil, seed=uniform(0, 100)
    )
    corners = np.array([[0, 0, 0, 1], [8, 0, 0, 1], [0, 8, 0, 1], [8, 8, 64, 1]])
    scene.board_transform[:, :2] += np.linalg.solve(corners, rng.normal(0, uniform(0.005, 0.06), (4, 2)))
    scene.ripple = (uniform(0, 0.035) * (rng.random() < 0.3), *rng.normal(0, 1.3, 2))
    scene.unevenness = uniform(0, 0.45) ** 2 * 1.3
    scene.grid = sample_position(rng, assets.placements) if grid is None else grid
    scene.outlines = piece_set.compute_outlines()
    scene.offsets[:] = np.clip(rng.normal(0, uniform(0.03, 0.16), (2, 8, 8)), -0.38, 0.38)
    for row, column in np.argwhere(scene.grid):
        (dx, dy) = scene.offsets[:, row, column]
        piece_class = int(scene.grid[row, column])
        scene.bodies.append(piece_set.create_body(piece_class, (column + 0.5 + dx, 7.5 - row + dy, 0), piece_class))
    return scene


def generate_side_objects(rng: Generator, piece_set: ScaledPieceSet, shapes: SharedShapes) -> list[Body]:
    """Returns captured pieces, and sometimes clutter, beside the board."""
    uniform = rng.uniform

    def sample_location(gap: float, height: float) -> tuple[float, float, float]:
        along = uniform(-0.5, 8.5)
        beside = rng.choice([-gap, 8 + gap])
        return (along, beside, height) if rng.random() < 0.5 else (beside, along, height)

    bodies = []
    for piece_class in rng.integers(1, 13, rng.integers(13) if rng.random() < 0.4 else 0).tolist():
        is_toppled = rng.random() < 0.08
        bodies.append(
            piece_set.create_body(
                piece_class,
                sample_location(uniform(1.7, 2.2), 0.3) if is_toppled else sample_location(uniform(0.45, 1.4), 0),
                piece_class,
                TOPPLED_TILT * is_toppled,
            )
        )
    if rng.random() < 0.15:
        bodies.append(
            Body(
                shapes.clutter,
                build_pose(sample_location(uniform(1.5, 2.2), 0), uniform(0, 6.3), (1, 1, uniform(0.2, 0.6))),
                Surface.CLUTTER,
                0,
            )
        )
    return bodies


def generate_occluder(
    rng: Generator, piece_set: ScaledPieceSet, shapes: SharedShapes, camera_height: float
) -> list[Body]:
    """Returns the bodies of a hand, an arm, a head or a toppled piece. Often only its tip is over the board."""
    uniform = rng.uniform
    variant = rng.random()
    yaw = rng.uniform(0, 2 * np.pi)
    tip = np.array([uniform(-0.5, 8.5), uniform(-0.5, 8.5), uniform(0.1, min(2.2, 0.3 * camera_height))])
    if rng.random() < 0.4:
        outwards = np.array([np.sin(yaw), -np.cos(yaw)])
        tip[:2] = 4 + outwards / abs(outwards).max() * uniform(2.3, 4.3)
        yaw += uniform(-0.7, 0.7)
    if variant < 0.04:
        return [piece_set.create_body(int(rng.integers(1, 13)), (tip[0], tip[1], 0.3), FOREIGN, tilt=TOPPLED_TILT)]
    if variant < 0.14:
        size = uniform(0.7, min(2.2, 0.25 * camera_height))
        return [
            Body(shapes.clutter, build_pose(tip, yaw, size), (Surface.SKIN, Surface.SLEEVE)[rng.integers(2)], FOREIGN)
        ]
    if variant < 0.28:
        arm = Body(shapes.robot_arm, build_pose(tip, yaw, uniform(0.6, 1.2)), Surface.CLUTTER, FOREIGN)
        arm.trim_plane = (0, 0, 1, -uniform(1, 4))
    else:
        size = uniform(0.75, 1.7)
        scale = (size * uniform(0.9, 1.25) * rng.choice([-1, 1]), size, size * uniform(0.6, 1))
        transform = build_pose(tip, yaw, scale, tilt=uniform(-0.3, 0.12))
        arm = Body(shapes.hands[rng.integers(len(shapes.hands))], transform, Surface.SKIN, FOREIGN)
        if rng.random() < 0.55:
            arm.trim_plane = (0, -1, 0, -uniform(2, 4.5))
    if rng.random() < 0.35:  # a carried piece is labelled as part of the occluder
        return [arm, piece_set.create_body(int(rng.integers(1, 13)), (tip[0], tip[1], max(tip[2] - 0.7, 0.2)), FOREIGN)]
    return [arm]
