"""Procedural chess sets, in squares: Z up, base centred on the origin, king's base 0.75 wide."""

import numpy as np
from numpy.random import Generator

from training.solids import Solid, VoxelGrid, measure_polygon
from training.view import Floats

PITCH = 0.015
# The outline of a solid of revolution from the bottom up, as (radius, height).
Profile = list[tuple[float, float]]

# A knight's neck and head, facing +x: in base radii, and in fractions of its height above the base.
NECK_BACK = [(0.0, 0.96), (-0.4, 0.9), (-0.72, 0.7), (-0.86, 0.42), (-0.8, 0.15), (-0.66, -0.05)]
NECK_FRONT = [(0.62, -0.05), (0.76, 0.14), (0.58, 0.33), (0.14, 0.55)]
HEAD = [(0.36, 0.57), (0.82, 0.52), (1.04, 0.56), (1.08, 0.68), (0.62, 0.83), (0.34, 0.92), (0.26, 1.05)]


def build_arc(radius: float, bottom: float, height: float, start: float = -75, end: float = 88) -> Profile:
    """Returns the profile of an ellipse between the latitudes `start` and `end`, in degrees."""
    angles = np.radians(np.linspace(start, end, 12))
    return [(radius * np.cos(a), bottom + height * (1 + np.sin(a)) / 2) for a in angles]


class PieceStyle:
    """The random parameters of one set: mostly Staunton, sometimes simpler or in the Soviet style."""

    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        self.uniform = rng.uniform
        uniform = self.uniform
        # Pawn, knight, bishop, rook, queen, king.
        minor_piece_radius = uniform(0.29, 0.35)
        self.bases = [
            minor_piece_radius * uniform(0.76, 0.95),
            *(minor_piece_radius * rng.normal((1.01, 0.99, 1.02), 0.025)),
            uniform(0.34, 0.375),
            0.375,
        ]
        height_ratios = np.array([0.49, 0.64, 0.73, 0.56, 0.87, 1]) * rng.normal(1, (0.05, 0.05, 0.04, 0.05, 0.03, 0))
        self.heights = uniform(1.45, 2.0) * height_ratios ** uniform(0.82, 1.12)
        self.waist = uniform(0.24, 0.46)
        self.collar = uniform(0.52, 0.8)
        self.head = uniform(0.86, 1.18)
        self.foot = uniform(0.42, 0.95)
        self.flare = uniform(1.3, 3.5)
        self.rounding = uniform(0.005, 0.014)
        self.rings = int(rng.choice([0, 1, 2, 3], p=[0.06, 0.24, 0.25, 0.45]))
        self.ring_height = uniform(0.035, 0.065)
        self.moulding = self.sample_moulding()

    def build_pieces(self) -> list[Solid]:
        """Returns the six solids, from pawn to king."""
        builders = (
            self.build_pawn,
            self.build_knight,
            self.build_bishop,
            self.build_rook,
            self.build_queen,
            self.build_king,
        )
        solids = []
        for build, radius, height in zip(builders, self.bases, self.heights, strict=True):
            front = 1.4 * radius if build == self.build_knight else radius
            space = VoxelGrid((-front, -radius, 0), (front, radius, height + 0.08), PITCH)
            solids.append(space.create_solid(build(space, float(radius), float(height))))
        return solids

    def sample_moulding(self) -> Profile:
        """Returns the profile of the foot that the whole set shares, one unit wide and high."""
        uniform = self.uniform
        plinth = uniform(0.12, 0.4)
        shoulder = uniform(0.55, 0.74)
        profile: Profile = [(1, 0), (uniform(0.96, 1), plinth)]
        if self.rng.random() < 0.6:
            profile.append((uniform(0.84, 0.93), plinth + 0.04))
        bulge_radius = uniform(0.88, 1)
        roundness = uniform(0.5, 1.5)
        for a in np.linspace(0, np.pi / 2, 6):
            profile.append(
                (
                    shoulder + (bulge_radius - shoulder) * np.cos(a) ** roundness,
                    plinth + 0.1 + (0.7 - plinth) * a / 1.57,
                )
            )
        if self.rng.random() < 0.65:
            bead = shoulder + uniform(0, 0.09)
            profile += [(shoulder - 0.06, 0.83), (bead, 0.88), (bead, 0.96)]
        return [*profile, (shoulder - uniform(0.03, 0.14), 1)]

    def build_base(self, base_radius: float) -> Profile:
        """Returns the foot's profile scaled to `base_radius`."""
        return [(base_radius * x, base_radius * self.foot * z) for x, z in self.moulding]

    def build_stem(self, base_radius: float, top: float, rings: int) -> Profile:
        """Returns the profile of the foot, the stem and `rings` collars, up to the height `top`."""
        profile = self.build_base(base_radius)
        waist = self.waist * base_radius
        start, bottom = profile[-1]
        neck = max(top - rings * self.ring_height * 1.25, bottom + 0.05)
        profile += [
            (waist + (start - waist) * (1 - t) ** self.flare, bottom + t * (neck - bottom))
            for t in np.linspace(0, 1, 9)
        ]
        step = (top - neck) / max(rings, 1)
        for i in range(rings):
            outer_radius = (
                base_radius * self.collar * (self.uniform(0.95, 1.12) if i == 0 else self.uniform(0.68, 0.85))
            )
            z = neck + i * step
            outer_radius = max(outer_radius, waist + 0.02)
            profile += [
                (outer_radius, z + 0.25 * step),
                (outer_radius, z + 0.55 * step),
                (waist * 1.12, z + 0.9 * step),
            ]
        return profile

    def revolve_profile(self, space: VoxelGrid, profile: Profile, radius: Floats | None = None) -> Floats:
        """Returns the signed distances to `profile` revolved about z.

        `radius` overrides each point's distance from the axis.
        """
        outline = [*profile, *((-x, z) for x, z in reversed(profile))]
        return measure_polygon(outline, space.radius if radius is None else radius, space.z, self.rounding)

    def build_pawn(self, space: VoxelGrid, base_radius: float, height: float) -> Floats:
        """Returns the signed distances to a pawn."""
        ball = base_radius * self.uniform(0.48, 0.62) * self.head
        head_height = 2 * ball * self.uniform(0.88, 1.12)
        rings = min(self.rings, 1 if self.rng.random() < 0.9 else 2)
        return self.revolve_profile(
            space,
            self.build_stem(base_radius, height - 0.94 * head_height, rings)
            + build_arc(ball, height - head_height, head_height, start=-55),
        )

    def build_knight(self, space: VoxelGrid, base_radius: float, height: float) -> Floats:
        """Returns the signed distances to a knight that faces +x."""
        uniform = self.uniform
        base = self.build_base(base_radius)
        bottom = base[-1][1] * uniform(0.75, 1)
        head = np.array(HEAD)
        reach = head[:, 0] - 0.3
        head += np.stack([reach * uniform(-0.25, 0.15), -reach * uniform(-0.08, 0.24)], axis=1)
        points = np.vstack([NECK_FRONT, head, NECK_BACK])
        points += self.rng.normal(0, (0.04, 0.014), points.shape)
        points[:, 0] = np.clip(points[:, 0] * uniform(0.85, 1.08) + points[:, 1] * uniform(-0.15, 0.12), -1.35, 1.35)
        points = points * (base_radius, (height - bottom) / points[:, 1].max()) + (0, bottom)
        side = measure_polygon(points, space.x, space.z, uniform(0.008, 0.022))
        rise = np.clip((space.z - bottom) / (height - bottom), 0, 1)
        ahead = np.clip(space.x / base_radius, 0, 1.4)
        half = (
            base_radius * uniform(0.34, 0.58) * (1 - uniform(0.1, 0.45) * rise) * (1 - uniform(0, 0.4) * ahead * rise)
        )
        edge = uniform(0.1, 0.7)  # low values give a rounded head, high values a flat one
        half = half * (edge + (1 - edge) * np.sqrt(np.clip(-side / uniform(0.05, 0.14), 0, 1)))
        mane = (space.x < -0.1 * base_radius) * np.clip(1 + side / uniform(0.05, 0.11), 0, 1)
        half = half * (1 - mane * (uniform(0, 0.5) + uniform(0, 0.22) * np.sin(space.z * uniform(50, 100))))
        head_distances = np.maximum(side, 0.8 * (abs(space.y) - half))
        if self.rng.random() < 0.7:
            between_ears = space.measure_ellipsoid(
                (0.25 * base_radius, 0, height), (0.14, uniform(0.015, 0.035), uniform(0.06, 0.11))
            )
            head_distances = np.maximum(head_distances, -between_ears)
        return np.minimum(self.revolve_profile(space, base), head_distances)

    def build_bishop(self, space: VoxelGrid, base_radius: float, height: float) -> Floats:
        """Returns the signed distances to a bishop, usually with a slit in its mitre."""
        uniform = self.uniform
        tip = uniform(0.03, 0.065) if self.rng.random() < 0.88 else 0.012
        outer_radius = base_radius * uniform(0.45, 0.6) * self.head
        head_height = height * uniform(0.24, 0.36)
        point = uniform(0.6, 0.85)
        tip_height = tip * uniform(1.1, 2)
        bottom = height - 0.8 * tip_height - head_height
        mitre = [
            (outer_radius * np.sin(np.pi * t**point) ** 0.8, bottom + head_height * t)
            for t in np.linspace(0.06, 0.94, 12)
        ]
        profile = (
            self.build_stem(base_radius, bottom + 0.02, self.rings)
            + mitre
            + build_arc(tip, height - tip_height, tip_height, start=-40)
        )
        body = self.revolve_profile(space, profile)
        if self.rng.random() < 0.25:
            return body
        slant = uniform(0.3, 0.85)
        x, _, z = space.compute_offsets(
            (outer_radius * uniform(-0.1, 0.25), 0, bottom + head_height * uniform(0.35, 0.5))
        )
        cos = float(np.cos(slant))
        sin = float(np.sin(slant))
        slit = np.maximum(abs(x * cos - z * sin) - uniform(0.012, 0.028), -(x * sin + z * cos))
        return np.maximum(body, -slit)

    def build_rook(self, space: VoxelGrid, base_radius: float, height: float) -> Floats:
        """Returns the signed distances to a rook, usually with crenellations."""
        uniform = self.uniform
        profile = self.build_base(base_radius)
        start, bottom = profile[-1]
        outer_radius = base_radius * uniform(0.6, 0.88)
        turret = height * uniform(0.17, 0.3)
        waist = outer_radius * uniform(0.56, 0.86)
        under = height - turret
        profile += [
            (waist + (start + 0.02 - waist) * (1 - t) ** 1.6, bottom + t * (under - 0.05 - bottom))
            for t in np.linspace(0, 1, 6)
        ]
        if self.rng.random() < 0.5:
            profile += [
                (outer_radius * 0.92, under - 0.04),
                (outer_radius * 0.92, under - 0.02),
                (outer_radius * 0.8, under - 0.01),
            ]
        well = outer_radius * uniform(0.55, 0.78)
        depth = uniform(0.04, 0.16)
        profile += [
            (outer_radius * uniform(0.85, 1), under),
            (outer_radius, height),
            (well, height),
            (well * uniform(0.7, 1), height - depth),
        ]
        body = self.revolve_profile(space, profile)
        count = int(self.rng.choice([0, 4, 5, 6, 8], p=[0.12, 0.3, 0.13, 0.35, 0.1]))
        if count == 0:
            return body
        off_slot = space.radius * abs(np.sin(space.angle * count / 2)) * 2 / count
        return np.maximum(
            body, -np.maximum(off_slot - uniform(0.017, 0.04), height - depth * uniform(0.6, 1.1) - space.z)
        )

    def build_crown(self, base_radius: float, outer_radius: float, rim: float, height: float) -> Profile:
        """Returns the profile of a king's or queen's stem and head, widening to `outer_radius` at `rim`."""
        bottom = rim - height * self.uniform(0.12, 0.2)
        neck = self.waist * base_radius * self.uniform(1, 1.25)
        curve = self.uniform(0.8, 2.2)
        side = [(neck + (outer_radius - neck) * t**curve, bottom + t * (rim - bottom)) for t in np.linspace(0, 1, 7)]
        return self.build_stem(base_radius, bottom, self.rings) + side

    def build_queen(self, space: VoxelGrid, base_radius: float, height: float) -> Floats:
        """Returns the signed distances to a queen, usually with a pointed crown."""
        uniform = self.uniform
        outer_radius = base_radius * uniform(0.52, 0.72) * self.head
        ball = uniform(0.032, 0.075)
        dome = uniform(0.03, 0.13)
        rim = height - dome - 1.6 * ball + uniform(0, 0.04)
        inner = outer_radius * uniform(0.55, 0.8)
        pointed = self.rng.random() < 0.82
        dip = uniform(0.015, 0.06) if pointed else 0.0
        top = [(outer_radius * uniform(0.88, 1), rim + 0.025), (inner, rim + 0.025 - dip)]
        top += build_arc(inner, rim - dome - 2 * dip + 0.03, 2 * (dome + dip) - 0.03, start=10, end=75)
        profile = (
            self.build_crown(base_radius, outer_radius, rim, height)
            + top
            + build_arc(ball, height - 2 * ball, 2 * ball, start=-45)
        )
        if not pointed:
            return self.revolve_profile(space, profile)
        count = int(self.rng.choice([6, 8, 8, 8, 9, 10, 10, 12, 14]))
        notch = abs(np.sin(space.angle * count / 2)) ** uniform(0.7, 1.6)
        near_rim = np.clip(1 - abs(space.z - rim) / uniform(0.08, 0.2), 0, 1) * np.clip(
            (space.radius - inner) / 0.03 + 0.5, 0, 1
        )
        body = self.revolve_profile(space, profile, space.radius + uniform(0.005, 0.045) * notch * near_rim)
        scallops = np.maximum(inner - space.radius, rim + 0.04 - uniform(0.03, 0.1) * notch - space.z)
        return 0.8 * np.maximum(body, -scallops)

    def build_king(self, space: VoxelGrid, base_radius: float, height: float) -> Floats:
        """Returns the signed distances to a king, with a cross or a spike."""
        uniform = self.uniform
        outer_radius = base_radius * uniform(0.5, 0.7) * self.head
        finial = height * uniform(0.1, 0.175)
        dome = uniform(0.02, 0.11)
        seat = height - finial
        profile = self.build_crown(base_radius, outer_radius, seat - dome, height) + build_arc(
            outer_radius * uniform(0.8, 1), seat - 2 * dome, 2 * dome, start=10, end=62
        )
        knob = uniform(0.045, 0.1)
        profile += [(knob, seat + 0.025), (0.035, seat + 0.04)]
        if self.rng.random() < 0.15:  # a spike or a bud in place of the cross
            bud = uniform(0.04, 0.085)
            spike = [
                (bud * np.sin(np.pi * t**0.65) + 0.008, seat + 0.04 + (finial - 0.04) * t)
                for t in np.linspace(0.05, 1, 8)
            ]
            return self.revolve_profile(space, profile + spike)
        span = finial * uniform(0.36, 0.55)
        bar = uniform(0.024, 0.045)
        splay = uniform(1, 1.8)
        middle = seat + finial * uniform(0.52, 0.65)
        half = [(bar * splay, seat), (bar, middle - bar), (span, middle - bar * splay), (span, middle + bar * splay),
                (bar, middle + bar), (bar * splay, height)]  # fmt: skip
        face = measure_polygon([*half, *((-x, z) for x, z in reversed(half))], space.x, space.z, self.rounding)
        return np.minimum(self.revolve_profile(space, profile), np.maximum(face, abs(space.y) - uniform(0.022, 0.05)))
