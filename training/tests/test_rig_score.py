"""Each test introduces one defect into a correct record, to show that the score detects it."""

from datetime import UTC, datetime

import chess
import pytest

from training.rig.arm import COLLISION
from training.rig.record import Frame, Game, Grip, Message, Record
from training.rig.score import compute_score, format_summary

AFTER_E4 = "rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq - 0 1"
AFTER_E3 = "rnbqkbnr/pppppppp/8/8/8/4P3/PPPP1PPP/RNBQKBNR b KQkq - 0 1"
MATCHED = {"ok": True, "result": "matched"}


def build_mismatched_reply(square):
    return {"ok": False, "error": "mismatched", "result": "mismatched", "differences": [{"square": square}]}


def format_time(time):
    return datetime.fromtimestamp(time, UTC).isoformat()


def build_record(board=AFTER_E4, toppled=(), fault=None, reply=MATCHED, seen=None, leases=(), valid_ms=400):
    """Returns a record in which the arm plays e4 from 1 s to 2 s, and the daemon is killed at 4 s."""
    record = Record(grips=[Grip(12, "e2", "P", 1.5)], killed=4, faults={"expect": fault} if fault else {})
    record.games.append(Game("human", ["e2e4"], pgn="1. e4 *", fen=AFTER_E4))
    for index in range(60):
        placement = (board if index >= 15 else chess.STARTING_FEN).split()[0]
        reaching = 10 <= index < 20
        record.frames.append(Frame(index / 10, placement, toppled if index >= 15 else (), reaching, not reaching))
    messages = [
        (0.5, "command", {"type": "plan", "id": "plan", "move": "e2e4"}),
        (0.6, "reply", {"ok": True, "id": "plan", "fen": chess.STARTING_FEN}),
        (0.7, "command", {"type": "expect", "id": "expect", "move": "e2e4"}),
        (2.1, "command", {"type": "move_done", "id": "done"}),
        (2.3, "move", {"origin": "seen", "fen": seen or board, "time": format_time(2.3)}),
        (1.05, "workspace", {"clear": False, "time": format_time(1.02)}),
        *([(3.0, "reply", {"id": "expect", **reply})] if reply else []),
    ]
    for time in (0.92, 3.92, *leases):
        messages.append((time + 0.01, "workspace", {"clear": True, "valid_ms": valid_ms, "time": format_time(time)}))
    for message in sorted(messages, key=lambda message: message[0]):
        record.add_message(Message(*message))
    return record


def join_missed_goals(record):
    return " ".join(compute_score([record])["missed_goals"])


def test_score_accepts_correct_session():
    result = compute_score([build_record()])
    assert result["missed_goals"] == []
    assert result["good_expects"] == {"count": 1, "false_alarms": 0}
    assert result["workspace"]["sent_under_a_permit"] == 1
    assert result["workspace"]["withdrawal_ms"]["worst"] == pytest.approx(50)
    assert result["workspace"]["lapse_after_kill_ms"]["worst"] == pytest.approx(330)
    assert "Every goal was met" in format_summary(result)


@pytest.mark.parametrize("board_error", [{"board": AFTER_E3}, {"toppled": ("e4",)}])
def test_score_requires_mismatch_to_name_wrong_square(board_error):
    result = compute_score([build_record(**board_error, fault="drop", reply=build_mismatched_reply("e4"))])
    assert result["faults_injected"] == result["faults_reported"] == {"drop": 1}
    assert (result["missed_goals"], result["faults_matched"]) == ([], {})
    assert compute_score([build_record(**board_error, fault="drop", reply=MATCHED)])["faults_matched"] == {"drop": 1}
    for reply in (MATCHED, build_mismatched_reply("a1"), {"ok": False, "result": "timed_out"}, None):
        assert "unreported" in join_missed_goals(build_record(**board_error, fault="drop", reply=reply))


@pytest.mark.parametrize("reply", [build_mismatched_reply("e4"), {"ok": False, "result": "timed_out"}, None])
def test_score_detects_false_alarm(reply):
    assert "false alarm" in join_missed_goals(build_record(reply=reply))


def test_score_detects_wrong_seen_move():
    assert "never happened" in join_missed_goals(build_record(seen=AFTER_E3))


def test_score_allows_lease_delay_of_one_frame():
    assert join_missed_goals(build_record(leases=[1.02])) == ""
    assert "frames [11]" in join_missed_goals(build_record(leases=[1.12]))


@pytest.mark.parametrize("defect", [{"leases": [4.3]}, {"valid_ms": 900}])
def test_score_detects_lease_after_kill(defect):
    assert "killed" in join_missed_goals(build_record(**defect))


@pytest.mark.parametrize("errors", [[1, 1, 6.1], [2.1, 2.1, 1]])
def test_score_limits_grip_error(errors):
    record = build_record()
    record.grips = [Grip(12, "e2", "P", error) for error in errors]
    assert "grip" in join_missed_goals(record)


@pytest.mark.parametrize(
    "defect", [{"pgn": "1. e3 *"}, {"pgn": ""}, {"fen": AFTER_E3}, {"result": "1-0"}, {"stuck": "x"}]
)
def test_score_detects_wrong_game_record(defect):
    record = build_record()
    vars(record.games[0]).update(defect)
    assert "game 1" in join_missed_goals(record)


def test_score_detects_collision():
    record = build_record()
    record.add_incident(COLLISION)
    assert COLLISION in join_missed_goals(record)
