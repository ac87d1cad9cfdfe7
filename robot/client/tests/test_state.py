"""Tests of the rules that decide whether a robot may act, on a simulated clock."""

import json

import chess
import pytest
from boardwatch_client import Board, BoardState
from boardwatch_client import state as state_module

FEN = "rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq e3 0 1"
LEASE = {"clear": True, "valid_ms": 500}


class Topics:
    """Applies messages to a state at the simulated time `now`."""

    def __init__(self):
        self.now = 1000.0
        self.state = BoardState(connection_problem=None, is_online=True)

    def monotonic(self):
        return self.now

    def publish(self, topic, **payload):
        self.state = self.state.apply_message(topic, json.dumps(payload).encode())

    def publish_move(self, origin="seen", late=False):
        self.publish("status", state="playing", game="g", problems=[])
        self.publish("move", fen=FEN, origin=origin, late=late)
        self.publish("position", game="g", ply=1, fen=FEN, in_sync=True, late=late)
        self.publish("workspace", **LEASE)

    def renew_lease_for(self, seconds):
        for _ in range(int(seconds * 4)):
            self.now += 0.25
            self.publish("workspace", **LEASE)


@pytest.fixture
def topics(monkeypatch):
    topics = Topics()
    monkeypatch.setattr(state_module, "time", topics)
    return topics


def test_lease_ends_on_expiry_revocation_or_offline(topics):
    topics.publish("workspace", **LEASE)
    assert topics.state.explain_not_clear() is None
    assert "offline" in topics.state.apply_message("availability", b"offline").explain_not_clear()
    topics.now += 0.5
    assert "no current workspace lease" in topics.state.explain_not_clear()
    topics.publish("workspace", **LEASE)
    topics.publish("workspace", clear=False, valid_ms=500, reason="new_code")
    assert "new_code" in topics.state.explain_not_clear()


def test_seen_move_is_settled_at_once(topics):
    topics.publish_move()
    assert topics.state.explain_unsettled() is None
    assert topics.state.position.create_board().turn == chess.BLACK


@pytest.mark.parametrize("doubt", [{"origin": "inferred"}, {"late": True}])
def test_uncertain_move_needs_three_seconds_of_continuous_leases(topics, doubt):
    topics.publish_move(**doubt)
    topics.renew_lease_for(2)
    topics.now += 5
    topics.renew_lease_for(2)
    assert "must be still" in topics.state.explain_unsettled()
    topics.renew_lease_for(2)
    assert topics.state.explain_unsettled() is None


def test_retained_position_of_another_game_is_not_current(topics):
    topics.publish_move()
    topics.publish("status", state="playing", game="next", problems=[])
    assert "current game" in topics.state.explain_unsettled()


def test_board_id_with_a_wildcard_is_refused():
    with pytest.raises(ValueError, match="board_id"):
        Board("#")
