"""The shapes that a group of scenes shares: one chess set, board stencils and occluders."""

from dataclasses import dataclass, field
from enum import IntEnum

from numpy.random import Generator

from training import occluders
from training.assets import Assets
from training.pieces import PieceStyle
from training.solids import Solid
from training.stencil import generate_stencil
from training.view import Bytes

KNIGHT = 1


class TypeCue(IntEnum):
    """What tells the piece types of a set apart."""

    CONVENTIONAL = 0
    # The types differ, but only labelled examples say which is which.
    ARBITRARY = 1
    NONE = 2


@dataclass
class SharedShapes:
    """The solids and stencils of one group of scenes."""

    pieces: list[Solid]
    hands: list[Solid]
    robot_arm: Solid
    clutter: Solid
    # The first has a light square at the near left, and the second a dark one.
    stencils: list[Bytes]
    type_cue: TypeCue = TypeCue.CONVENTIONAL
    debris: list[Solid] = field(default_factory=list)


def generate_shapes(
    rng: Generator, assets: Assets, pieces: list[Solid] | None = None, max_joint_width: float = 0.025
) -> SharedShapes:
    """Returns new shapes, with a conventional set unless `pieces` is given."""

    def choose_solid(solids: list[Solid]) -> Solid:
        return solids[rng.integers(len(solids))]

    return SharedShapes(
        pieces=pieces or generate_piece_set(rng, assets.piece_sets),
        hands=[occluders.generate_hand(rng), *([choose_solid(assets.hands)] if assets.hands else [])],
        robot_arm=choose_solid(assets.robot_arms)
        if assets.robot_arms and rng.random() < 0.5
        else occluders.generate_robot_arm(rng),
        clutter=occluders.generate_clutter(rng),
        stencils=[generate_stencil(rng, dark_near_left, max_joint_width) for dark_near_left in (False, True)],
    )


def generate_piece_set(rng: Generator, modelled: list[list[Solid]]) -> list[Solid]:
    """Returns a new procedural set, one of `modelled`, or a mixture in new proportions."""
    style = PieceStyle(rng)
    variant = rng.random() if modelled else 1
    if variant < 0.15:
        return modelled[rng.integers(len(modelled))]
    pieces = list(modelled[rng.integers(len(modelled))]) if variant < 0.3 else style.build_pieces()
    for i, (base, height) in enumerate(zip(style.bases, style.heights, strict=True)):
        # Procedural knights are the least realistic pieces, so they are replaced most often.
        if modelled and rng.random() < (0.45 if i == KNIGHT else 0.12):
            pieces[i] = modelled[rng.integers(len(modelled))][i]
        pieces[i] = pieces[i].resize(float(base / pieces[i].radii.max()), height / pieces[i].top)
    return pieces
