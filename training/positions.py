"""Random positions, as grids of classes with the far row first."""

import chess
import numpy as np
from numpy.random import Generator

from training.view import COLOUR_SWAP, Ints, parse_placement

START_GRID = parse_placement(chess.STARTING_BOARD_FEN)
# Both sides' pieces, and a spare queen for each.
STANDARD_SET = np.array([*START_GRID[START_GRID > 0], 5, 11])
MAX_PIECES = 46
# Pawns and knights are the easiest to learn.
DENSE_CLASS_PROBABILITIES = np.array([2, 2, 3, 3, 3, 3] * 2) / 32


def sample_position(rng: Generator, placements: list[str]) -> Ints:
    """Returns a grid of scattered pieces, the start position or one of `placements`, possibly perturbed and rotated."""
    variant = rng.random()
    if variant < 0.49:
        # A dense board costs the network no more than an empty one, and has more labelled pieces.
        dense_pieces = rng.choice(np.arange(1, 13), rng.integers(26, MAX_PIECES), p=DENSE_CLASS_PROBABILITIES)
        pieces = (
            dense_pieces if variant < 0.35 else rng.permutation(STANDARD_SET)[: rng.integers(2, len(STANDARD_SET) - 1)]
        )
        return rng.permutation(np.pad(pieces, (0, 64 - len(pieces)))).reshape(8, 8)
    grid = START_GRID.copy() if variant < 0.54 else parse_placement(placements[rng.integers(len(placements))])
    if rng.random() < 0.55:
        perturb_position(rng, grid)
    return np.rot90(COLOUR_SWAP[grid] if rng.random() < 0.5 else grid, int(rng.integers(4))).copy()


def perturb_position(rng: Generator, grid: Ints) -> None:
    """Swaps and replaces pieces of `grid` in place, so that the network cannot memorise common positions."""
    for _ in range(rng.integers(5)):
        a, b = rng.integers(64, size=2)
        grid.flat[[a, b]] = grid.flat[[b, a]]
    is_replaced = rng.random((8, 8)) < rng.uniform(0, 0.15) * (grid > 0)
    grid[is_replaced] = rng.integers(0, 13, is_replaced.sum())
    for row in (0, 7):
        if rng.random() < 0.35:
            grid[row, 3:5] = grid[row, 4:2:-1].copy()
        if rng.random() < 0.3:
            a, b = rng.integers(8, size=2)
            grid[row, [a, b]] = grid[row, [b, a]]
