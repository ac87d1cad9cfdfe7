"""Renders labelled photos in which the board is hard to find, for `boardwatch eval`. It needs ffmpeg with librsvg."""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import chess
import chess.svg
import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from training.assets import Assets, load_assets
from training.heldout import build_label, generate_photo_scene
from training.materials import Surface
from training.scene import Scene, compute_pinhole_rays
from training.stencil import to_stencil_pixel
from training.tracer import Tracer, select_device
from training.view import Bytes

type Size = tuple[int, int]

DIAGRAM_SIDE = 480
# The light and dark squares of two web sites, a blue theme and a printed page.
DIAGRAM_COLOURS = [("#f0d9b5", "#b58863"), ("#ebecd0", "#739552"), ("#dee3e6", "#8ca2ad"), ("#ffffff", "#a0a0a0")]


@dataclass
class Renderer:
    rng: Generator
    assets: Assets
    tracer: Tracer

    def create_scene(self, size: Size, fill: float) -> Scene:
        """Returns a scene whose playing area spans the fraction `fill` of an image of `size`."""
        scene = generate_photo_scene(self.rng, self.assets, self.rng.uniform(40, 89))
        return replace(scene, rays=compute_pinhole_rays(scene.camera, size, fill))

    def render_lined_board(self) -> tuple[Scene, Bytes]:
        """Returns a board with dark or light lines, 0.05 to 0.15 of a square wide, between the squares."""
        size = (640, 480)
        scene = self.create_scene(size, self.rng.uniform(0.6, 0.92))
        half_width = self.rng.uniform(0.05, 0.15) / 2
        for index in range(9):
            start, low = to_stencil_pixel(-half_width, index - half_width)
            end, high = to_stencil_pixel(8 + half_width, index + half_width)
            scene.stencil[low:high, start:end] = Surface.JOINT
            scene.stencil[start:end, low:high] = Surface.JOINT
        level = self.rng.uniform(0.05, 0.25) if self.rng.random() < 0.5 else self.rng.uniform(0.8, 1)
        scene.materials["colour"][Surface.JOINT] = (level * self.rng.uniform(0.8, 1, 3)) ** 2
        return scene, self.tracer.render_image(scene, size)

    def render_small_board(self, frame_size: Size) -> tuple[Scene, Bytes]:
        """Returns a board of 15 to 22 pixels a square, measured at its centre, in a cluttered frame."""
        size = (320, 320)
        scene = self.create_scene(size, 1)
        focal_length = self.rng.uniform(15, 22) * np.linalg.norm(scene.camera - (4, 4, 0))
        scene.rays = compute_pinhole_rays(scene.camera, size, focal_length / np.linalg.norm(scene.rays @ (160, 160, 1)))
        frame = self.draw_clutter(frame_size)
        left = int(self.rng.integers(frame_size[0] - size[0]))
        top = int(self.rng.integers(frame_size[1] - size[1]))
        return self.paste_scene(scene, size, frame, (left, top)), frame

    def render_board_and_diagram(self) -> tuple[Scene, Bytes]:
        """Returns a 720p frame with a real board in one half, and a diagram on a screen or a page in the other."""
        size = (560, 440)
        scene = self.create_scene(size, self.rng.uniform(0.6, 0.92))
        frame = self.draw_clutter((1280, 720))
        board_left, diagram_left = self.rng.permutation([0, 640])
        outline = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], np.float32)
        corners = (outline + self.rng.normal(0, self.rng.uniform(0, 0.08), (4, 2))) * self.rng.uniform(110, 270)
        corners = corners * (1, self.rng.uniform(0.7, 1)) + np.array([diagram_left + 320, 360])
        transform = cv2.getPerspectiveTransform((outline + 1) * DIAGRAM_SIDE / 2, corners.astype(np.float32))
        cv2.warpPerspective(self.draw_diagram(), transform, (1280, 720), frame, borderMode=cv2.BORDER_TRANSPARENT)
        return self.paste_scene(scene, size, frame, (int(board_left) + 40, int(self.rng.integers(280)))), frame

    def paste_scene(self, scene: Scene, size: Size, frame: Bytes, origin: Size) -> Scene:
        """Renders `scene` into `frame` at `origin`, and returns it with the rays of the whole frame."""
        left, top = origin
        frame[top : top + size[1], left : left + size[0]] = self.tracer.render_image(scene, size)
        return replace(scene, rays=scene.rays @ np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]]))

    def draw_clutter(self, size: Size) -> Bytes:
        """Returns overlapping panels, cables, text and arrays of keys or holes, as on a robot's bench."""
        rng = self.rng
        frame = cv2.resize(rng.integers(40, 220, (9, 16, 3), np.uint8), size, interpolation=cv2.INTER_CUBIC)
        for kind in rng.integers(4, size=size[0] * size[1] // 4000):
            x, y = rng.integers(size).tolist()
            colour = (rng.integers(20, 236) + rng.integers(-20, 20, 3)).tolist()
            end = (np.array([x, y]) + rng.integers(-200, 200, 2)).tolist()
            if kind == 0:
                cv2.rectangle(frame, (x, y), end, colour, cv2.FILLED)
            elif kind == 1:
                cv2.line(frame, (x, y), end, colour, int(rng.integers(1, 12)), cv2.LINE_AA)
            elif kind == 2:
                text = "".join(map(chr, rng.integers(33, 127, 16)))
                cv2.putText(frame, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.5, 1.5), colour, 2)
            else:
                pitch = int(rng.integers(10, 30))
                for column, row in np.ndindex(*rng.integers(2, 9, 2)):
                    cv2.rectangle(frame, (x + column * pitch, y + row * pitch, pitch - 4, pitch - 4), colour, -1)
        return np.asarray(cv2.GaussianBlur(frame, (0, 0), 0.7), np.uint8)

    def draw_diagram(self) -> Bytes:
        """Returns python-chess's diagram of a position after up to 120 random plies."""
        board = chess.Board()
        for _ in range(self.rng.integers(120)):
            if moves := list(board.legal_moves):
                board.push(moves[self.rng.integers(len(moves))])
        light, dark = DIAGRAM_COLOURS[self.rng.integers(len(DIAGRAM_COLOURS))]
        svg = chess.svg.board(board, size=DIAGRAM_SIDE, colors={"square light": light, "square dark": dark})
        with tempfile.NamedTemporaryFile("w", suffix=".svg", encoding="utf-8") as file:
            print(svg, file=file, flush=True)
            command = ["ffmpeg", "-v", "error", "-i", file.name, "-f", "rawvideo", "-pix_fmt", "bgr24", "-"]
            pixels = subprocess.check_output(command, stdin=subprocess.DEVNULL)
        return np.frombuffer(pixels, np.uint8).reshape(DIAGRAM_SIDE, DIAGRAM_SIDE, 3)


KINDS: dict[str, Callable[[Renderer], tuple[Scene, Bytes]]] = {
    "lines": Renderer.render_lined_board,
    "small": partial(Renderer.render_small_board, frame_size=(1920, 1080)),
    "diagram": Renderer.render_board_and_diagram,
    "small-4k": partial(Renderer.render_small_board, frame_size=(3840, 2160)),
}


def write_photos(directory: Path, count: int, render: Callable[[], tuple[Scene, Bytes]], rng: Generator) -> None:
    """Writes `count` results of `render`, with sensor noise, and their labels."""
    directory.mkdir(parents=True, exist_ok=True)
    with (directory / "labels.jsonl").open("w", encoding="utf-8") as labels:
        for index in tqdm(range(count), desc=directory.name, mininterval=10):
            scene, image = render()
            noisy = np.clip(image + 2 * rng.standard_normal(image.shape, np.float32), 0, 255).astype(np.uint8)
            file_name = f"{index:04}.jpg"
            cv2.imwrite(str(directory / file_name), noisy, [cv2.IMWRITE_JPEG_QUALITY, 80])
            print(json.dumps(build_label(scene, file_name)), file=labels, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path)
    parser.add_argument("--count", type=int, default=40, help="photos of each kind")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--seed", type=int, default=2)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    assets = load_assets(None, rng)
    renderer = Renderer(rng, assets, Tracer(assets.textures, select_device()))
    for kind in args.kinds:
        write_photos(args.output_directory / kind, args.count, partial(KINDS[kind], renderer), rng)


if __name__ == "__main__":
    main()
