"""Renders scene states as frames, tracing as few pixels as possible.

Static objects are cached between frames, and traced again only where a change can be visible. Moving bodies are traced
inside their outline and composited on top, with shadows from a coarse image of the empty table.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from training.scene import Body, Scene
from training.simulator.scene_setup import Piece, SceneSetup, SceneState
from training.tracer import (
    PIECE_PENUMBRA,
    RAYS_PER_PIXEL,
    WHITE_LEVEL,
    Tracer,
    compute_bounding_box,
    pack_scenes,
    pack_solids,
)
from training.view import FOREIGN, Bytes, Floats, Ints

# The side of a coarse pixel, in pixels.
COARSE_SCALE = 4
# The distance in squares within which a piece occludes the ambient light.
AMBIENT_OCCLUSION_RADIUS = 0.4
DILATION_KERNEL = np.ones((3, 3), np.uint8)


class Camera:
    """An incremental renderer for one SceneSetup."""

    def __init__(self, setup: SceneSetup, tracer: Tracer, rng: Generator) -> None:
        self.setup = setup
        self.tracer = tracer
        self.rng = rng
        self.shapes = pack_solids([*setup.solids, *setup.list_limb_solids()])
        self.width, self.height = setup.viewpoint.size
        shape = (self.height, self.width, 3)
        # Each frame's noise is a random slice of this buffer, which is much cheaper than sampling it.
        self.noise = rng.normal(0, rng.uniform(1, 2.5), 2 * int(np.prod(shape))).round().astype(np.int8)
        self.rendered_state: SceneState | None = None
        self.image: Bytes = np.zeros(shape, np.uint8)
        self.static_light = np.zeros(shape, np.float32)
        self.empty_table: Floats = np.zeros(0, np.float32)

    def render_frame(self, state: SceneState) -> Bytes:
        """Returns the BGR frame of `state` with new sensor noise."""
        image = self.render_clean_frame(state)
        start = self.rng.integers(image.size)
        noise = self.noise[start : start + image.size].reshape(image.shape)
        return np.asarray(cv2.add(image, noise, dtype=cv2.CV_8U), np.uint8)

    def render_clean_frame(self, state: SceneState) -> Bytes:
        """Returns the BGR frame of `state` without noise, from the cache if `state` is unchanged."""
        if state != self.rendered_state:
            self.update_static_light(state)
            light = self.composite_moving_bodies(state) * np.float32(state.lighting.gain / WHITE_LEVEL)
            light += state.lighting.stray_light
            self.image = np.asarray(cv2.convertScaleAbs(cv2.sqrt(light), alpha=255), np.uint8)
            self.rendered_state = state
        return self.image

    def update_static_light(self, state: SceneState) -> None:
        """Traces the pixels of the static image that can differ from the last rendered state."""
        static_pieces = list_static_pieces(state)
        previous = self.rendered_state
        stale = np.zeros((self.height, self.width), np.uint8)
        if previous is None or previous.board != state.board or previous.lighting.lamps is not state.lighting.lamps:
            stale[:] = 1
            self.empty_table = self.trace_coarse_scene(state, [])[0]
        else:
            for piece in set(static_pieces) ^ set(list_static_pieces(previous)):
                self.mark_influence(stale, piece, state)
        if stale.any():
            scene = self.setup.build_scene(state, [self.setup.create_piece_body(piece) for piece in static_pieces])
            cv2.copyTo(self.trace_scene(scene, stale * RAYS_PER_PIXEL)[0], stale, self.static_light)

    def mark_influence(self, stale: Bytes, piece: Piece, state: SceneState) -> None:
        """Sets the pixels of `stale` in which `piece`, its reflection or its shadows can be visible."""
        body = self.setup.create_piece_body(piece)
        box = compute_bounding_box(body, PIECE_PENUMBRA)
        box[:, 2] = np.maximum(box[:, 2], 0)
        volumes = [compute_bounding_box(body, AMBIENT_OCCLUSION_RADIUS), np.vstack([box, box * (1, 1, -1)])]
        for lamp in state.lighting.lamps:
            if lamp["colour"].any():
                position = lamp["position"]
                volumes.append(np.vstack([box, position + (box - position) * position[2] / (position[2] - box[:, 2:])]))
        for corners in volumes:
            outline = self.setup.viewpoint.project_points(corners).clip(-30_000, 30_000).round().astype(np.int32)
            cv2.fillConvexPoly(stale, cv2.convexHull(outline), (1,))

    def composite_moving_bodies(self, state: SceneState) -> Floats:
        """Returns the static light with the hands, arms and moving pieces of `state` and their shadows."""
        bodies = self.setup.create_limb_bodies(state)
        bodies += [self.setup.create_piece_body(piece) for piece in state.pieces if piece.moving]
        if not bodies:
            return self.static_light
        coarse, labels = self.trace_coarse_scene(state, bodies)
        covered = (labels == FOREIGN).astype(np.uint8)
        light = self.static_light * self.upscale_image(
            inpaint_shade((coarse + 1) / (self.empty_table + 1), covered), cv2.INTER_LINEAR
        )
        if covered.any():
            ray_counts = self.upscale_image(cv2.dilate(covered, DILATION_KERNEL), cv2.INTER_NEAREST)
            bodies += [self.setup.create_piece_body(piece) for piece in list_static_pieces(state)]
            traced, labels = self.trace_scene(self.setup.build_scene(state, bodies), ray_counts)
            outline = (labels == FOREIGN).astype(np.uint8)
            cv2.copyTo(traced, outline, light)
            # One ray a pixel leaves jagged edges.
            cv2.copyTo(cv2.GaussianBlur(light, (3, 3), 0.7), cv2.dilate(outline, DILATION_KERNEL), light)
        return light

    def trace_scene(self, scene: Scene, ray_counts: Bytes) -> tuple[Floats, Ints]:
        """Returns the light and the labels of `scene`, with `ray_counts` rays for each pixel."""
        height, width = ray_counts.shape
        planes = (
            self.tracer.render_planes(pack_scenes([scene], self.shapes), (width, height), ray_counts)[0].cpu().numpy()
        )
        return cv2.merge(list(planes[:3])).astype(np.float32), planes[3]

    def trace_coarse_scene(self, state: SceneState, bodies: list[Body]) -> tuple[Floats, Ints]:
        """Returns the light and the labels of `bodies` at 1/COARSE_SCALE of the resolution."""
        scene = self.setup.build_scene(state, bodies)
        centre_offset = (COARSE_SCALE - 1) / 2
        rays = scene.rays @ np.array([[COARSE_SCALE, 0, centre_offset], [0, COARSE_SCALE, centre_offset], [0, 0, 1]])
        ray_counts = np.ones((-(-self.height // COARSE_SCALE), -(-self.width // COARSE_SCALE)), np.uint8)
        return self.trace_scene(replace(scene, rays=rays), ray_counts)

    def upscale_image(self, coarse: cv2.typing.MatLike, interpolation: int) -> Bytes:
        """Resizes the image `coarse` to the frame's size."""
        resized = cv2.resize(coarse, None, fx=COARSE_SCALE, fy=COARSE_SCALE, interpolation=interpolation)
        return np.ascontiguousarray(resized[: self.height, : self.width])


def list_static_pieces(state: SceneState) -> list[Piece]:
    """Returns the pieces of `state` that are not moving."""
    return [piece for piece in state.pieces if not piece.moving]


def inpaint_shade(shade: Floats, covered: Bytes) -> Floats:
    """Extends `shade` under the edges of the mask `covered`."""
    known = np.dstack([1 - covered] * 3).astype(np.float32)
    nearby = (cv2.blur(shade * known, (5, 5)) + 1e-3) / (cv2.blur(known, (5, 5)) + 1e-3)
    return np.where(known > 0, shade, nearby).clip(0, 1.5)
