"""Procedural chess sets beyond the Staunton pattern: squat, tall, carved, 3D-printed, abstract, and discs."""

import numpy as np
from numpy.random import Generator

from training.pieces import PITCH, PieceStyle, Profile
from training.solids import Solid, VoxelGrid, compute_smooth_union
from training.view import Floats


class VariedStyle(PieceStyle):
    """A set with the conventional heads, in wider proportions, and at times with carved or faceted bodies."""

    def __init__(self, rng: Generator) -> None:
        super().__init__(rng)
        uniform = rng.uniform
        height_ratios = (self.heights / self.heights[-1]) ** uniform(0.55, 1.2)
        self.heights = uniform(1.0, 1.95) * height_ratios
        self.bases = [base * rng.normal(0.97, 0.04) for base in self.bases]
        self.waist = uniform(0.2, 0.6)
        self.collar = uniform(max(self.waist, 0.45), 0.95)
        self.head = uniform(0.78, 1.32)
        self.foot *= min(1.0, self.heights[-1] / 1.6)
        self.ring_height *= min(1.0, self.heights[-1] / 1.6)
        self.bead_count = int(rng.choice([0, 1, 2, 3], p=[0.55, 0.2, 0.15, 0.1]))
        self.bead_radius = uniform(0.1, 0.4)
        self.facet_count = int(rng.choice([0, 4, 6, 8], p=[0.8, 0.06, 0.08, 0.06]))
        self.flute_count = int(rng.integers(5, 16)) if rng.random() < 0.18 else 0
        self.twist = rng.normal(0, 3) if rng.random() < 0.4 else 0.0
        self.ridge_frequency = uniform(30, 110) if rng.random() < 0.15 else 0.0

    def build_stem(self, base_radius: float, top: float, rings: int) -> Profile:
        """Returns the parent's stem profile with `bead_count` swellings between the foot and the collars."""
        profile = super().build_stem(base_radius, top, rings)
        start = len(self.moulding)
        radii, heights = np.array(profile[start : start + 9]).T
        fractions = np.linspace(0, 1, 24)
        beads = self.bead_radius * base_radius * np.sin(np.pi * fractions * self.bead_count) ** 2
        radii = np.minimum(np.interp(fractions, np.linspace(0, 1, 9), radii) + beads, base_radius)
        shaft = zip(radii, np.linspace(heights[0], heights[-1], len(fractions)), strict=True)
        return [*profile[:start], *shaft, *profile[start + 9 :]]

    def revolve_profile(self, space: VoxelGrid, profile: Profile, radius: Floats | None = None) -> Floats:
        """Returns the solid of revolution of `profile`, with this style's facets, flutes and ridges."""
        radius = space.radius if radius is None else radius
        angle = space.angle + self.twist * space.z if self.twist else space.angle
        if self.facet_count:
            sector = np.pi / self.facet_count
            radius = radius * np.cos(angle % (2 * sector) - sector) / np.cos(sector)
        if self.flute_count:
            radius = radius * (1.06 + 0.06 * np.sin(angle * self.flute_count))
        if self.ridge_frequency:
            radius = radius + 0.006 * (1 + np.sin(space.z * self.ridge_frequency))
        distances = super().revolve_profile(space, profile, radius)
        # The distortions steepen the field, and sphere tracing needs a gradient of at most 1.
        return 0.75 * distances if self.facet_count or self.flute_count else distances


def generate_abstract_set(rng: Generator) -> list[Solid]:
    """Returns six unrelated stacks of primitives. Only labelled examples can tell which is which type."""
    king_height = rng.uniform(0.7, 1.8)
    heights = king_height * np.array([0.5, 0.7, 0.75, 0.62, 0.9, 1]) * rng.normal(1, 0.08, 6)
    return [generate_abstract_piece(rng, rng.uniform(0.25, 0.37), float(height)) for height in heights]


def generate_abstract_piece(rng: Generator, radius: float, height: float) -> Solid:
    """Returns a stack of two to four blocks, ellipsoids and cones on a round or square base."""
    uniform = rng.uniform
    space = VoxelGrid((-radius, -radius, 0), (radius, radius, height + 0.05), 1.3 * PITCH)
    base_height = uniform(0.06, 0.25) * height
    if rng.random() < 0.6:
        body = np.maximum(space.radius - radius, abs(space.z - base_height / 2) - base_height / 2)
    else:
        body = space.measure_box((0, 0, base_height / 2), (1.45 * radius, 1.45 * radius, base_height))
    shares = rng.dirichlet(np.full(rng.integers(2, 5), 3.0))
    levels = base_height + (height - base_height) * np.concatenate([[0], np.cumsum(shares)])
    blend_radius = uniform(0.01, 0.12)
    for bottom, top in zip(levels[:-1].tolist(), levels[1:].tolist(), strict=True):
        centre = (rng.normal(0, 0.12 * radius), 0, (bottom + top) / 2)
        widths = radius * uniform(0.3, 0.75, 2)
        shape = rng.integers(3)
        if shape == 0:
            part = space.measure_box(centre, (*(2 * widths), top - bottom))
        elif shape == 1:
            part = space.measure_ellipsoid(centre, (*widths, 0.6 * (top - bottom)))
        else:
            cone_radius = widths[0] + (widths[1] * uniform(0, 1) - widths[0]) * (space.z - bottom) / (top - bottom)
            part = 0.7 * np.maximum(space.radius - cone_radius, abs(space.z - centre[2]) - (top - bottom) / 2)
        body = compute_smooth_union(body, part, blend_radius)
    if rng.random() < 0.4:
        notch = space.measure_box((uniform(0, 0.2), 0, height), (uniform(0.06, 0.25), 1, uniform(0.15, 0.5) * height))
        body = np.maximum(body, -notch)
    return space.create_solid(body)


def generate_disc_set(rng: Generator, with_symbols: bool) -> list[Solid]:
    """Returns six draughts-like discs, identical unless `with_symbols` engraves a different symbol on each."""
    radius = rng.uniform(0.28, 0.38)
    height = rng.uniform(0.08, 0.3)
    space = VoxelGrid((-radius, -radius, 0), (radius, radius, height + 0.03), PITCH)
    disc = np.maximum(space.radius - radius, abs(space.z - height / 2) - height / 2)
    groove_depth = height - 0.045 - space.z
    if not with_symbols:
        groove = abs(space.radius - radius * rng.uniform(0.3, 0.8)) - rng.uniform(0, 0.05)
        return [space.create_solid(np.maximum(disc, -np.maximum(groove, groove_depth)))] * 6
    solids = []
    for _ in range(6):
        endpoints = [np.c_[rng.uniform(-0.2, 0.2, (2, 2)), [height] * 2] for _ in range(3)]
        strokes = [space.measure_capsule(start, end, 0.05, 0.05) for start, end in endpoints]
        solids.append(space.create_solid(np.maximum(disc, -np.minimum.reduce(strokes))))
    return solids


def generate_debris(rng: Generator) -> Solid:
    """Returns a small object that is not a piece: a coin, a bottle cap, a die, an eraser or a crumpled paper."""
    uniform = rng.uniform
    space = VoxelGrid((-0.45, -0.45, 0), (0.45, 0.45, 0.6), 1.3 * PITCH)
    shape = rng.random()
    if shape < 0.6:
        height = uniform(0.03, 0.06) if shape < 0.45 else uniform(0.1, 0.25)
        relief = 0.006 * np.sin(space.x * uniform(15, 50)) * np.sin(space.y * uniform(15, 50))
        disc = np.maximum(space.radius - uniform(0.17, 0.4), abs(space.z - height / 2) - height / 2 + relief)
        return space.create_solid(disc)
    if shape < 0.8:
        extents = uniform((0.15, 0.25, 0.05), (0.6, 0.8, 0.45))
        return space.create_solid(space.measure_box((0, 0, extents[2] / 2), extents))
    radii = uniform(0.12, 0.28, 3)
    creases = np.sin(space.x * uniform(10, 30) + 3 * np.sin(space.y * uniform(8, 25))) * np.sin(space.z * 25)
    return space.create_solid(0.6 * (space.measure_ellipsoid((0, 0, radii[2]), radii) + 0.03 * creases))
