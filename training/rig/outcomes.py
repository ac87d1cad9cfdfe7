"""Compares the daemon's games, moves and expect replies with the ground truth."""

import io
from typing import NamedTuple

import chess
import chess.pgn

from training.rig.record import Exchange, Game, Json, Message, Record

# A move can be delayed, and published after the board has changed again.
MAX_PUBLICATION_DELAY_SECONDS = 10


class ExpectOutcome(NamedTuple):
    """An expect command, its reply and the true state of the board."""

    frame: int
    request: Json
    response: Json
    fault: str | None
    # The squares that truly differed from the target.
    wrong_squares: list[str]

    @property
    def is_reported(self) -> bool:
        """Whether the reply is `mismatched` and names a square that was wrong."""
        named = {difference["square"] for difference in self.response.get("differences", [])}
        return self.response.get("result") == "mismatched" and not named.isdisjoint(self.wrong_squares)

    @property
    def is_false_alarm(self) -> bool:
        """Whether the board was correct but the reply is not `matched`."""
        return not self.wrong_squares and self.response.get("result") != "matched"


def matches_ground_truth(game: Game) -> bool:
    """Reports whether the daemon's PGN and position are those of the moves played in `game`."""
    position = chess.Board()
    published = chess.pgn.read_game(io.StringIO(game.pgn))
    for move in game.moves:
        position.push_uci(move)
    return (
        published is not None
        and [move.uci() for move in published.mainline_moves()] == game.moves
        and published.headers["Result"] == game.result
        and game.fen.split()[:3] == position.fen().split()[:3]
    )


def find_wrong_seen_moves(record: Record) -> list[Message]:
    """Returns the `seen` moves whose placement was not on the board within MAX_PUBLICATION_DELAY_SECONDS."""

    def has_occurred(move: Message) -> bool:
        first, last = (
            record.find_frame_index(move.captured - seconds) for seconds in (MAX_PUBLICATION_DELAY_SECONDS, -0.001)
        )
        return any(frame.placement == move.body["fen"].split()[0] for frame in record.frames[first : last + 1])

    return [move for move in record.list_messages("move") if move.body["origin"] == "seen" and not has_occurred(move)]


def evaluate_expects(record: Record) -> list[ExpectOutcome]:
    """Returns an outcome for each expect that the arm executed, or that got a result without a move_done."""
    exchanges = record.list_exchanges("plan", "expect", "move_done")
    outcomes = []
    for plan, expect, following in zip(exchanges, exchanges[1:], [*exchanges[2:], None], strict=False):
        parked = following.command if following and following.request["type"] == "move_done" else None
        evaluated_at = parked or (expect.reply if "result" in expect.response else None)
        if expect.request["type"] == "expect" and evaluated_at:
            index = record.find_frame_index(evaluated_at.received)
            target = compute_target(expect, plan)
            frame = record.frames[index]
            differing = chess.BaseBoard(frame.placement).piece_map().items() ^ target.piece_map().items()
            wrong_squares = sorted({chess.square_name(square) for square, _ in differing} | set(frame.fallen))
            outcomes.append(
                ExpectOutcome(
                    index, expect.request, expect.response, record.faults.get(expect.request["id"]), wrong_squares
                )
            )
    return outcomes


def compute_target(expect: Exchange, plan: Exchange) -> chess.Board:
    """Returns the position that `expect` requests. A move is applied to the position in the reply to `plan`."""
    if "move" not in expect.request:
        return chess.Board(expect.request.get("fen", chess.STARTING_FEN))
    position = chess.Board(plan.response["fen"])
    position.push_uci(expect.request["move"])
    return position
