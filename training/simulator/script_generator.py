"""Generates the script of a whole game, choosing its disturbances and its ending."""

import chess
import numpy as np

from training.simulator.disturbances import DISTURBANCES
from training.simulator.game_records import GameRecord
from training.simulator.script import THINKING_SECONDS, Script

BLITZ_SHARE = 0.08
# The seconds before a move's release at which the replying hand starts.
BLITZ_LEAD = 0.15
RESULTS = ("1-0", "0-1", "1/2-1/2")


def generate_script(script: Script, game: GameRecord, disturbance_share: float) -> None:
    """Appends the moves of `game` to `script`, with a disturbance on about `disturbance_share` of the plies."""
    while moves := game.moves[len(script.position.move_stack) :]:
        script.pause(*THINKING_SECONDS)
        if kind := choose_disturbance(script, moves, disturbance_share):
            apply_disturbance(script, kind, moves)
        else:
            script.play_move(moves[0])
    if outcome := script.position.outcome():
        script.result = outcome.result()
    elif script.rng.random() < 0.5:
        script.pause(1, 2)
        script.signal_result(game.result if game.result in RESULTS else RESULTS[script.rng.integers(3)])
        script.pause(4)
    script.pause(3)


def choose_disturbance(script: Script, moves: list[chess.Move], share: float) -> str | None:
    """Returns the kind of a random disturbance that applies to the first of `moves`, or None."""
    applicable = {
        kind: disturbance for kind, disturbance in DISTURBANCES.items() if disturbance.is_applicable(script, moves[0])
    }
    if rare := {kind: disturbance for kind, disturbance in applicable.items() if disturbance.boost > 1}:
        applicable = rare
        share = share * max(disturbance.boost for disturbance in rare.values())
    if script.rng.random() >= share:
        return None
    if not rare and len(moves) > 1 and script.rng.random() < BLITZ_SHARE:
        return "blitz"
    weights = np.array([disturbance.weight for disturbance in applicable.values()])
    return str(script.rng.choice(list(applicable), p=weights / weights.sum()))


def apply_disturbance(script: Script, kind: str, moves: list[chess.Move]) -> None:
    """Applies the disturbance `kind`, which plays at least the first of the remaining `moves`."""
    script.disturbances.append((kind, script.now))
    if kind == "blitz":
        script.play_move(moves[0])
        for move in moves[1 : script.rng.integers(2, 7)]:
            script.play_move(move, start_time=script.played[-1].released - BLITZ_LEAD)
    else:
        DISTURBANCES[kind].apply(script, moves[0])
