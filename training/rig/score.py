"""Aggregates the sessions' records into a score, and lists the missed goals."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from training.rig.arm import COLLISION
from training.rig.outcomes import evaluate_expects, find_wrong_seen_moves, matches_ground_truth
from training.rig.record import Json, Record
from training.rig.workspace_score import WorkspaceScore

MAX_MEDIAN_GRIP_ERROR_MM = 2
MAX_GRIP_ERROR_MM = 6


def compute_score(records: list[Record]) -> Json:
    """Returns the contents of score.json for `records`."""
    games = [game for record in records for game in record.games]
    outcomes = [outcome for record in records for outcome in evaluate_expects(record)]
    faulty = [outcome for outcome in outcomes if outcome.wrong_squares]
    responses = [exchange.response for record in records for exchange in record.list_exchanges("plan", "expect")]
    grips = summarise_values([grip.error_mm for record in records for grip in record.grips])
    missed = [
        f"sitting {number}: {miss}" for number, record in enumerate(records, 1) for miss in find_missed_goals(record)
    ]
    if grips and grips["median"] > MAX_MEDIAN_GRIP_ERROR_MM:
        missed.append(f"the median grip is over {MAX_MEDIAN_GRIP_ERROR_MM} mm off")
    return {
        "games": {
            "played": len(games),
            "ended_by_rule": sum(game.result != "*" for game in games),
            "equal_to_truth": sum(matches_ground_truth(game) and not game.stuck for game in games),
            "plies": sum(len(game.moves) for game in games),
        },
        "moves": {
            **Counter(move.body["origin"] for record in records for move in record.list_messages("move")),
            "wrong_seen": sum(len(find_wrong_seen_moves(record)) for record in records),
        },
        "grip_error_mm": grips,
        "faults_injected": Counter(outcome.fault or "not_injected" for outcome in faulty),
        "faults_reported": Counter(outcome.fault or "not_injected" for outcome in faulty if outcome.is_reported),
        "faults_matched": Counter(outcome.fault or "not_injected" for outcome in faulty if outcome.response.get("ok")),
        "good_expects": {
            "count": len(outcomes) - len(faulty),
            "false_alarms": sum(outcome.is_false_alarm for outcome in outcomes),
        },
        "refusals": Counter(
            response["error"] for response in responses if "error" in response and "result" not in response
        ),
        "incidents": Counter(incident for record in records for _, incident in record.incidents),
        "workspace": summarise_workspace([WorkspaceScore(record) for record in records]),
        "missed_goals": missed,
    }


def summarise_workspace(sessions: list[WorkspaceScore]) -> Json:
    """Returns the workspace part of the score."""
    still = [clear for leases in sessions for clear in leases.check_still_frames()]
    expiry_delays = [leases.compute_expiry_after_kill() for leases in sessions]
    return {
        "permits": sum(len(leases.granted) for leases in sessions),
        "obstructed_frames": sum(frame.obstructed for leases in sessions for frame in leases.record.frames),
        "out_of_sight_frames": sum(frame.out_of_sight for leases in sessions for frame in leases.record.frames),
        "called_clear": sum(len(leases.find_false_clear_frames(decoder_delay=1)) for leases in sessions),
        "called_clear_if_none_held_back": sum(len(leases.find_false_clear_frames(0)) for leases in sessions),
        "sent_under_a_permit": sum(len(leases.find_overrun_frames()) for leases in sessions),
        "withdrawal_ms": summarise_values(
            [1000 * delay for leases in sessions for delay in leases.compute_withdrawal_delays()]
        ),
        "still_share_clear": round(sum(still) / max(len(still), 1), 3),
        "lapse_after_kill_ms": summarise_values([1000 * delay for delay in expiry_delays if delay is not None]),
    }


def find_missed_goals(record: Record) -> Iterator[str]:
    """Yields a description of each goal that the session in `record` missed."""
    for number, game in enumerate(record.games, 1):
        if game.stuck:
            yield f"game {number} was stuck {game.stuck}"
        elif not matches_ground_truth(game):
            yield f"game {number} was {' '.join(game.moves)} {game.result}, but the daemon has {game.fen} {game.pgn!r}"
    for move in find_wrong_seen_moves(record):
        yield f"a move that never happened was seen: {move.body}"
    for outcome in evaluate_expects(record):
        exchange = f"{outcome.request} was answered {outcome.response}"
        if outcome.is_false_alarm:
            yield f"frame {outcome.frame}: false alarm: {exchange}"
        elif outcome.wrong_squares and not outcome.is_reported:
            cause = outcome.fault or "a difference"
            yield f"frame {outcome.frame}: {cause} at {outcome.wrong_squares} unreported: {exchange}"
    yield from (f"frame {frame}: the arm {incident}" for frame, incident in record.incidents if incident == COLLISION)
    for grip in record.grips:
        if grip.error_mm > MAX_GRIP_ERROR_MM:
            yield f"frame {grip.frame}: the grip on {grip.piece} at {grip.square} was {grip.error_mm} mm off"
    leases = WorkspaceScore(record)
    if frames := leases.find_false_clear_frames(decoder_delay=1):
        yield f"the workspace was clear with a hand or the arm over the board, in frames {frames}"
    if record.killed is None:
        yield "the workspace was not clear at the end, so the daemon could not be killed under a permit"
    elif not leases.is_safe_after_kill():
        yield "a permit was too long, or came after the daemon was killed"


def summarise_values(values: list[float]) -> Json:
    """Returns the count, median, 99th percentile and maximum of `values`, or an empty dict."""
    if not values:
        return {}
    median, p99, worst = np.percentile(values, [50, 99, 100]).round(2).tolist()
    return {"count": len(values), "median": median, "p99": p99, "worst": worst}


def format_summary(result: Json) -> str:
    """Returns the score `result` as text."""

    def format_figures(figures: Json) -> str:
        parts = (
            f"{name} ({format_figures(v)})" if isinstance(v, dict) else f"{name} {v}" for name, v in figures.items()
        )
        return ", ".join(parts) or "none"

    lines = [
        f"{name}: {format_figures(part)}".replace("_", " ") for name, part in result.items() if name != "missed_goals"
    ]
    return "\n".join(lines + ([f"MISSED {goal}" for goal in result["missed_goals"]] or ["Every goal was met."]))
