"""Writes a script's video and ground truth to a directory. It needs ffmpeg."""

import json
import subprocess
from pathlib import Path

from training.simulator.camera import Camera
from training.simulator.ground_truth import build_ground_truth, count_frames
from training.simulator.script import Script

TRUTH_FILE = "truth.json"
ENCODER_FLAGS = "-c:v libx264 -preset veryfast -crf 21 -threads 1 -pix_fmt yuv420p"


def record_game(script: Script, camera: Camera, fps: int, directory: Path) -> None:
    """Writes video.mp4, then TRUTH_FILE atomically, so a `directory` that has TRUTH_FILE is complete."""
    directory.mkdir(parents=True, exist_ok=True)
    source = f"-f rawvideo -pix_fmt bgr24 -s {camera.width}x{camera.height} -r {fps} -i -"
    command = [*f"ffmpeg -y -v error {source} {ENCODER_FLAGS}".split(), str((directory / "video.mp4").resolve())]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
        assert encoder.stdin
        for frame in range(count_frames(script, fps)):
            encoder.stdin.write(camera.render_frame(script.timeline.compute_state(frame / fps)).tobytes())
    if encoder.returncode:
        raise SystemExit(f"ffmpeg exited with status {encoder.returncode}")
    partial_path = directory / "truth.part"
    partial_path.write_text(json.dumps(build_ground_truth(script, fps), indent=1) + "\n", encoding="utf-8")
    partial_path.replace(directory / TRUTH_FILE)
