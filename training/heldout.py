"""Renders labelled photos of the piece sets that training leaves out, for `boardwatch eval`."""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import chess
import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from training.assets import HELD_OUT_SETS, Assets, load_assets
from training.positions import START_GRID
from training.scene import (
    IDENTITY_BOARD_TRANSFORM,
    ScaledPieceSet,
    Scene,
    compute_orbit_point,
    compute_pinhole_rays,
    generate_scene,
    populate_scene,
    sample_camera,
)
from training.shared_shapes import generate_shapes
from training.tracer import Tracer, select_device
from training.view import CLASSES, FOREIGN, Ints

SIZE = (960, 720)
CORNERS = {"a1": (0, 0), "h1": (8, 0), "h8": (8, 8), "a8": (0, 8)}


def generate_photo_scene(rng: Generator, assets: Assets, elevation: float, grid: Ints | None = None) -> Scene:
    """Returns a scene with no occluders, seen by a pinhole camera at `elevation` degrees.

    It has the pieces of `grid`, or of a random position.
    """
    shapes = generate_shapes(rng, assets)
    if assets.piece_sets:
        shapes.pieces = assets.piece_sets[rng.integers(len(assets.piece_sets))]
    if grid is None:
        scene = generate_scene(rng, assets, shapes)
    else:
        scene = populate_scene(rng, assets, shapes, ScaledPieceSet(rng, shapes.pieces), sample_camera(rng), grid)
    camera = compute_orbit_point(rng.uniform(0, 360), elevation, rng.uniform(12, 22))
    return replace(
        scene,
        camera=camera,
        rays=compute_pinhole_rays(camera, SIZE, fill=rng.uniform(0.7, 0.92)),
        stencil=shapes.stencils[1],
        board_transform=IDENTITY_BOARD_TRANSFORM,
        ripple=(0, 0, 0),
        bodies=[body for body in scene.bodies if body.label != FOREIGN],
    )


def build_label(scene: Scene, file: str) -> dict[str, object]:
    """Returns the labels.jsonl entry of `scene`, whose a1 corner is the world's origin."""
    board = chess.Board(None)
    bases = {}
    for row, column in np.argwhere(scene.grid).tolist():
        square = chess.square(column, 7 - row)
        board.set_piece_at(square, chess.Piece.from_symbol(CLASSES[scene.grid[row, column]]))
        bases[chess.square_name(square)] = (scene.offsets[:, row, column] + (column + 0.5, 7.5 - row)).round(4).tolist()
    pixels = np.linalg.solve(scene.rays, ([(x, y, 0) for x, y in CORNERS.values()] - scene.camera).T)
    corners = dict(zip(CORNERS, (pixels[:2] / pixels[2]).T.round(2).tolist(), strict=True))
    return {"file": file, "placement": board.board_fen(), "corners": corners, "bases": bases}


def write_photo(tracer: Tracer, scene: Scene, path: Path) -> dict[str, object]:
    """Renders `scene` as a JPEG file, and returns its label."""
    cv2.imwrite(str(path), tracer.render_image(scene, SIZE), [cv2.IMWRITE_JPEG_QUALITY, 80])
    return build_label(scene, path.name)


def render_photo_sets(output_directory: Path, count: int, assets_directory: Path | None, seed: int) -> None:
    """Writes `count` labelled photos for each of three ranges of camera elevation."""
    rng = np.random.default_rng(seed)
    assets = load_assets(assets_directory, rng, HELD_OUT_SETS)
    tracer = Tracer(assets.textures, select_device())
    for name, elevations in {"renders-high": (60, 89), "renders-middle": (35, 60), "renders-low": (15, 35)}.items():
        (output_directory / name).mkdir(parents=True, exist_ok=True)
        with (output_directory / name / "labels.jsonl").open("w", encoding="utf-8") as labels:
            for index in tqdm(range(count), desc=name, mininterval=10):
                scene = generate_photo_scene(rng, assets, rng.uniform(*elevations))
                print(json.dumps(write_photo(tracer, scene, output_directory / name / f"{index:04}.jpg")), file=labels)


def render_set_ups(output_directory: Path, count: int, assets_directory: Path | None, seed: int) -> None:
    """Writes `count` labelled start positions, of which two in three have one side's king and queen exchanged."""
    rng = np.random.default_rng(seed)
    assets = load_assets(assets_directory, rng, HELD_OUT_SETS)
    tracer = Tracer(assets.textures, select_device())
    output_directory.mkdir(parents=True, exist_ok=True)
    with (output_directory / "labels.jsonl").open("w", encoding="utf-8") as labels:
        for index in tqdm(range(count), desc=output_directory.name, mininterval=10):
            grid = START_GRID.copy()
            if (row := (0, 7, None)[index % 3]) is not None:
                grid[row, [3, 4]] = grid[row, [4, 3]]
            scene = generate_photo_scene(rng, assets, rng.uniform(35, 89), grid)
            print(json.dumps(write_photo(tracer, scene, output_directory / f"{index:04}.jpg")), file=labels)


def main() -> None:
    """Renders the photo sets that the command line requests."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--count", type=int, default=50, help="photos for each of three camera heights")
    parser.add_argument("--assets", type=Path, help="directory of external meshes; without it the sets are procedural")
    parser.add_argument("--set-ups", action="store_true", help="render --count start positions, most with a swap")
    parser.add_argument("--seed", type=int, default=1_000_000)
    args = parser.parse_args()
    render = render_set_ups if args.set_ups else render_photo_sets
    render(args.out, args.count, args.assets, args.seed)


if __name__ == "__main__":
    main()
