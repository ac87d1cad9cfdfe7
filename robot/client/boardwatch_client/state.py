"""The latest state of a board, and the reasons for which a robot must not act on it."""

import json
import math
import time
from dataclasses import dataclass, replace

from boardwatch_client.messages import Json, Opponent, Pieces, Position, Status

# How long an uncertain position must stay unchanged and unobstructed, so that the daemon can correct it.
SETTLE_SECONDS = 3.0

_WORKSPACE_REASONS = {
    "obstructed": "something is over the board or its margin",
    "moving": "something on the board is moving",
    "no_frames": "the camera delivers no frames",
    "frozen": "the camera repeats one frame",
    "no_board": "the board is not in view",
    "arm_calibration": "the arm's calibration is being checked, or is invalid",
}


@dataclass(frozen=True)
class BoardState:
    """An immutable snapshot of a board's topics. Times are from `time.monotonic`."""

    # Why there is no connection to the broker, or None while there is one.
    connection_problem: str | None = "the broker has not answered yet"
    is_online: bool = False
    status: Status | None = None
    position: Position | None = None
    pieces: Pieces | None = None
    opponent: Opponent | None = None
    # The FEN after the last move, unless that was inferred or late.
    certain_fen: str | None = None
    lease_expiry: float = -math.inf
    # The `reason` of the last workspace message, which is None for a lease.
    workspace_reason: str | None = None
    # When the lease was last revoked or the position last changed.
    disturbed_at: float = -math.inf
    # Counts the events after which an open command may never be answered.
    interruption_count: int = 0

    def apply_message(self, topic: str, payload: bytes) -> BoardState:
        """Returns the state after a message on `topic`, which has no board prefix."""
        match topic:
            case "availability" if payload == b"online":
                return replace(self, is_online=True)
            case "availability":
                return self.interrupt(self.connection_problem)
            case "status":
                return replace(self, status=Status.from_json(json.loads(payload)))
            case "position":
                return replace(self, position=Position.from_json(json.loads(payload)), disturbed_at=time.monotonic())
            case "pieces":
                return replace(self, pieces=Pieces.from_json(json.loads(payload)))
            case "opponent":
                return replace(self, opponent=Opponent.from_json(json.loads(payload)))
            case "move":
                move = json.loads(payload)
                is_certain = move["origin"] != "inferred" and not move["late"]
                return replace(self, certain_fen=move["fen"] if is_certain else None)
            case "workspace":
                return self._apply_workspace(json.loads(payload))
        return self

    def _apply_workspace(self, workspace: Json) -> BoardState:
        now = time.monotonic()
        if workspace["clear"] is not True:
            return replace(self.revoke_lease(), workspace_reason=workspace.get("reason", "unknown"))
        # Anything may have happened between two leases that do not overlap.
        disturbed_at = self.disturbed_at if now < self.lease_expiry else now
        lease_expiry = now + workspace["valid_ms"] / 1000
        return replace(self, lease_expiry=lease_expiry, workspace_reason=None, disturbed_at=disturbed_at)

    def revoke_lease(self) -> BoardState:
        """Returns the state with no workspace lease."""
        return replace(self, lease_expiry=-math.inf, disturbed_at=time.monotonic())

    def interrupt(self, connection_problem: str | None) -> BoardState:
        """Returns the state after the daemon has gone offline or the broker has become unreachable."""
        return replace(
            self.revoke_lease(),
            connection_problem=connection_problem,
            is_online=False,
            workspace_reason=None,
            interruption_count=self.interruption_count + 1,
        )

    def explain_offline(self) -> str | None:
        """Returns why commands cannot reach the daemon, or None if they can."""
        if self.connection_problem:
            return self.connection_problem
        return None if self.is_online else "boardwatch is offline; start it, and check the board's id"

    def explain_not_clear(self) -> str | None:
        """Returns why a robot must not start moving now, or None during a workspace lease."""
        if reason := self.explain_offline():
            return reason
        if time.monotonic() < self.lease_expiry:
            return None
        if self.workspace_reason is None:
            return "no current workspace lease has arrived"
        return _WORKSPACE_REASONS.get(self.workspace_reason, f"the workspace is not clear ({self.workspace_reason})")

    def explain_not_playing(self) -> str | None:
        """Returns why `position` is not that of a game in play and in sync, or None if it is."""
        if reason := self.explain_offline():
            return reason
        if self.status is None:
            return "boardwatch has published no status"
        if self.status.state != "playing":
            return "; ".join((f"the board's state is {self.status.state}", *self.status.problems))
        if self.position is None or self.position.game != self.status.game:
            return "the position of the current game has not arrived"
        return None if self.position.in_sync else "the board differs from the game"

    def explain_unsettled(self) -> str | None:
        """Returns why a robot must not reply to `position` yet, or None if it may."""
        if reason := self.explain_not_playing() or self.explain_not_clear():
            return reason
        position = self.position
        is_certain = position and not position.late and (position.ply == 0 or position.fen == self.certain_fen)
        if is_certain or time.monotonic() - self.disturbed_at > SETTLE_SECONDS:
            return None
        return f"the last move was not seen directly, so the board must be still for {SETTLE_SECONDS:g} s"

    def explain_no_opponent_move(self) -> str | None:
        """Returns why a robot must not make the move in `opponent` now, or None if it may."""
        if reason := self.explain_offline():
            return reason
        opponent = self.opponent
        if opponent is None or opponent.state in ("none", "finished"):
            return "no game against an opponent is in progress; start one on the operator's page"
        if opponent.state != "move_pending":
            return f"the opponent's state is {opponent.state}" + (f"; {opponent.error}" if opponent.error else "")
        if self.position is None or (opponent.game, opponent.ply) != (self.position.game, self.position.ply):
            return "the opponent's move is for another position"
        return self.explain_unsettled()
