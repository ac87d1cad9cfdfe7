"""Schedules the gestures of ordinary moves, and records their times."""

from dataclasses import dataclass

import chess
from numpy.random import Generator

from training.simulator.gestures import Player, Table, find_rest_position
from training.simulator.scene_setup import Lighting, SceneSetup
from training.simulator.timeline import Timeline

OPENING_PAUSE_SECONDS = 2.0
THINKING_SECONDS = (0.3, 1.5)
LIGHT_CENTRE = (chess.E4, chess.D5)
DARK_CENTRE = (chess.D4, chess.E5)


@dataclass
class PlayedMove:
    """A completed legal move, and the time in seconds at which its last piece was released."""

    ply: int
    move: chess.Move
    released: float


class Script:
    """The timeline of one game, and the moves and disturbances in it."""

    def __init__(self, setup: SceneSetup, lighting: Lighting, rng: Generator, fen: str = chess.STARTING_FEN) -> None:
        self.setup = setup
        self.rng = rng
        self.position = chess.Board(fen)
        self.timeline = Timeline({colour: find_rest_position(setup, colour, rng) for colour in chess.COLORS}, lighting)
        self.table = Table(setup, self.timeline, self.position, rng)
        self.players = {colour: Player(self.table, colour, rng) for colour in chess.COLORS}
        # The time at which all scheduled actions have ended.
        self.now = OPENING_PAUSE_SECONDS
        self.played: list[PlayedMove] = []
        self.disturbances: list[tuple[str, float]] = []
        # By index in `played`, the start of the next action, which ends the search for an unobstructed frame.
        self.next_actions: dict[int, float] = {}
        self.result = "*"

    def pause(self, min_seconds: float, max_seconds: float | None = None) -> None:
        """Advances the time by a random duration from `min_seconds` to `max_seconds`, or by exactly `min_seconds`."""
        self.now += self.rng.uniform(min_seconds, max_seconds or min_seconds)

    def begin_action(self, colour: chess.Color | None = None, start_time: float | None = None) -> Player:
        """Starts an action and returns its player: by default the side to move, after all earlier actions."""
        player = self.players[self.position.turn if colour is None else colour]
        player.now = max(player.now, self.now if start_time is None else start_time)
        self.next_actions.setdefault(len(self.played) - 1, player.now)
        return player

    def end_action(self, player: Player) -> None:
        """Withdraws the hand of `player`, and advances the time to the end of that motion."""
        player.withdraw_hand()
        self.now = max(self.now, player.now)

    def complete_move(self, player: Player, move: chess.Move) -> None:
        """Records `move`, and ends the action that made it."""
        self.position.push(move)
        self.played.append(PlayedMove(len(self.position.move_stack), move, player.released_at))
        player.discard_pieces()
        self.end_action(player)

    def play_move(self, move: chess.Move, start_time: float | None = None) -> None:
        """Schedules `move` without a disturbance, at `start_time` or after all earlier actions."""
        player = self.begin_action(start_time=start_time)
        if self.position.is_castling(move):
            player.move_piece(move.from_square, move.to_square)
            player.move_piece(*get_castling_rook_squares(move))
        elif move.promotion:
            player.pick_up_piece(move.from_square)
            player.discard_pieces()
            player.place_piece(player.fetch_spare(chess.Piece(move.promotion, self.position.turn)), move.to_square)
        else:
            if self.position.is_en_passant(move):
                player.pick_up_piece(get_en_passant_victim_square(move))
            player.move_piece(move.from_square, move.to_square)
        self.complete_move(player, move)

    def signal_result(self, result: str) -> None:
        """Signals `result` as on a DGT board, by the colours of the centre squares on which the kings are placed."""
        light, dark = (self.rng.permutation(pair).tolist() for pair in (LIGHT_CENTRE, DARK_CENTRE))
        targets = {"1-0": light, "0-1": dark}.get(result, [light[0], dark[0]])
        kings = [square for square, piece in self.table.standing.items() if piece.shape.piece_type == chess.KING]
        # A king already in the centre goes first, or the other's arrival could signal something else.
        kings.sort(key=lambda square: square not in light + dark)
        targets.sort(key=lambda square: square != kings[0])
        colour = self.position.turn
        for king, target in zip(kings, targets, strict=True):
            player = self.begin_action(colour)
            if target != king and target in self.table.standing:
                player.pick_up_piece(target)
                player.discard_pieces()
            player.move_piece(king, target)
            self.end_action(player)
            self.pause(0.05, 0.4)
        self.result = result


def get_castling_rook_squares(move: chess.Move) -> tuple[chess.Square, chess.Square]:
    """Returns the rook's origin and destination for the castling `move`."""
    corner = move.from_square + (3 if move.to_square > move.from_square else -4)
    return corner, (move.from_square + move.to_square) // 2


def get_en_passant_victim_square(move: chess.Move) -> chess.Square:
    """Returns the square of the pawn that `move` captures en passant."""
    return chess.square(chess.square_file(move.to_square), chess.square_rank(move.from_square))
