"""Optional external assets for scenes: modelled sets, hands, arms, textures and recorded games."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import chess
import chess.pgn
import cv2
import numpy as np
import trimesh
from numpy.random import Generator

from training.solids import Solid, voxelise_mesh
from training.view import PIECE_NAMES, Bytes

# Excluded from training, so that renders of them can evaluate the networks.
HELD_OUT_SETS = ["oga-classic", "yanez"]
MAX_GAMES = 1200
PIECE_PITCH = 0.016
TEXTURE_SIZE = 512
# The byte value that represents a texture's mean.
TEXTURE_MEAN = 100


@dataclass
class Assets:
    """The textures, FEN placements and solids that scenes are sampled from."""

    textures: Bytes
    placements: list[str]
    piece_sets: list[list[Solid]] = field(default_factory=list)
    hands: list[Solid] = field(default_factory=list)
    robot_arms: list[Solid] = field(default_factory=list)


def load_assets(directory: Path | None, rng: Generator, set_names: list[str] | None = None) -> Assets:
    """Loads the assets in `directory`, or generates procedural ones if it is None.

    `set_names` selects the piece sets; by default all are loaded.
    """
    if directory is None:
        return Assets(load_textures([], rng), generate_placements(rng))
    if set_names is None:
        set_names = list_piece_sets(directory)
    with ProcessPoolExecutor() as pool:
        hands, arms = (
            pool.map(load_occluder, sorted(directory.glob(f"occluders/{n}-*.ply"))) for n in ("hand", "robot")
        )
        sets = [pool.map(load_piece, [directory / "pieces" / s / f"{n}.ply" for n in PIECE_NAMES]) for s in set_names]
        return Assets(
            load_textures(sorted(directory.glob("textures/*.jpg")), rng),
            load_placements(directory / "games.pgn"),
            [list(pieces) for pieces in sets],
            list(hands),
            list(arms),
        )


def list_piece_sets(directory: Path) -> list[str]:
    """Returns the sorted names of the piece sets in the assets `directory`."""
    return sorted(path.name for path in (directory / "pieces").iterdir())


def load_piece(path: Path) -> Solid:
    """Loads the piece mesh at `path` as a solid with voxels of PIECE_PITCH."""
    return voxelise_mesh(trimesh.load_mesh(path), PIECE_PITCH)


def load_occluder(path: Path) -> Solid:
    """Loads the hand or arm mesh at `path` as a solid of about 250,000 voxels."""
    mesh = trimesh.load_mesh(path)
    return voxelise_mesh(mesh, float(np.cbrt(mesh.extents.prod() / 250_000)))


def load_textures(paths: list[Path], rng: Generator) -> Bytes:
    """Returns patterns that multiply a colour: wood grain, mottling, stripes and checks, then the images at `paths`."""
    size = (TEXTURE_SIZE, TEXTURE_SIZE)

    def sample_noise(rows: int, columns: int) -> cv2.typing.MatLike:
        return cv2.resize(rng.standard_normal((rows, columns), np.float32), size, interpolation=cv2.INTER_CUBIC)

    ramp = np.linspace(0, 1, TEXTURE_SIZE)
    patterns = [0.14 * sample_noise(int(rng.integers(4, 40)), 220) + 0.1 * sample_noise(5, 40) for _ in range(5)]
    patterns += [
        0.22 * np.sin(ramp * rng.uniform(150, 400) + 5 * sample_noise(4, 9)) + 0.08 * sample_noise(30, 250)
        for _ in range(5)
    ]
    patterns += [0.13 * (sample_noise(8, 8) + sample_noise(30, 30) + sample_noise(120, 120)) for _ in range(2)]
    stripes = np.sign(np.sin(ramp * 140))
    patterns += [0.5 * stripes + 0 * stripes[:, None], 0.35 * (stripes + stripes[:, None])]
    textures = [np.dstack([np.exp(pattern)] * 3) for pattern in patterns]
    textures += [(cv2.resize(np.asarray(cv2.imread(str(path))), size) / 255) ** 2 + 0.01 for path in paths]
    return np.stack([np.clip(TEXTURE_MEAN * t / t.mean(axis=(0, 1)), 1, 255).astype(np.uint8) for t in textures])


def load_placements(path: Path) -> list[str]:
    """Returns the placement after every third ply of the first MAX_GAMES games in the PGN file at `path`."""
    placements = []
    with path.open(encoding="utf-8") as pgn_file:
        for _ in range(MAX_GAMES):
            if (game := chess.pgn.read_game(pgn_file)) is None:
                break
            board = game.board()
            for ply, move in enumerate(game.mainline_moves()):
                board.push(move)
                if ply % 3 == 0:
                    placements.append(board.board_fen())
    return placements


def generate_placements(rng: Generator) -> list[str]:
    """Returns the placements of 30 games of random legal moves."""
    placements = []
    for _ in range(30):
        board = chess.Board()
        while board.ply() < 120 and (moves := list(board.legal_moves)):
            board.push(moves[rng.integers(len(moves))])
            placements.append(board.board_fen())
    return placements
