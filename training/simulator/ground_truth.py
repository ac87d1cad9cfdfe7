"""The ground truth of a script's video, in the format of truth.json."""

import math
from typing import Any

from training.simulator.scene_setup import CORNERS
from training.simulator.script import Script


def count_frames(script: Script, fps: int) -> int:
    """Returns the number of frames in the video of `script`."""
    return math.ceil(script.now * fps) + 1


def find_clear_time(script: Script, index: int, fps: int) -> float | None:
    """Returns the time of the first unobstructed frame after `script.played[index]`.

    Returns None if the next action starts first, or that frame is dark.
    """
    for frame in range(math.ceil(script.played[index].released * fps), count_frames(script, fps)):
        time = frame / fps
        if time > script.next_actions.get(index, math.inf):
            break
        state = script.timeline.compute_state(time)
        if not script.setup.is_obstructed(state):
            return None if state.lighting.is_dark else round(time, 3)
    return None


def build_ground_truth(script: Script, fps: int) -> dict[str, Any]:
    """Returns the contents of truth.json."""
    corners = script.setup.viewpoint.project_points(list(CORNERS.values()))
    return {
        "start_fen": script.position.root().fen(),
        "moves": [move.uci() for move in script.position.move_stack],
        "result": script.result,
        "corners": dict(zip(CORNERS, corners.round(2).tolist(), strict=True)),
        "played": [
            {
                "ply": played.ply,
                "uci": played.move.uci(),
                "released": round(played.released, 3),
                "clear": find_clear_time(script, index, fps),
            }
            for index, played in enumerate(script.played)
        ],
        "mishaps": [{"kind": kind, "time": round(time, 3)} for kind, time in script.disturbances],
    }
