"""The simulated human: a weak opponent, who also makes the repairs that the arm cannot."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

import chess
import numpy as np
from numpy.random import Generator

from training.rig.piece_state import Layout
from training.rig.stream import FPS
from training.rig.world import World
from training.simulator.gestures import Player
from training.view import Floats

START_LAYOUT = chess.Board().piece_map()
SPARES = (chess.Piece(chess.QUEEN, chess.WHITE), chess.Piece(chess.QUEEN, chess.BLACK))
# From this ply on, the person prefers moves that allow mate, which keeps games short.
ALLOW_MATE_FROM_PLY = 24


class Person:
    """Moves pieces with a simulated hand, and sends the frames of each gesture."""

    def __init__(self, world: World, colour: chess.Color) -> None:
        self.world = world
        self.table = world.table
        self.rng = world.rng
        self.colour = colour
        self.hand = Player(world.table, colour, world.rng)
        # Where the spare queens belong, once the graveyard has been laid out.
        self.spare_slots: list[Floats] = []

    @contextmanager
    def use_hand(self) -> Iterator[None]:
        """Starts gestures at the world's time; on exit, withdraws the hand and sends their frames."""
        self.hand.now = self.world.now
        yield
        self.hand.withdraw_hand()
        self.send_pending_frames()

    def send_pending_frames(self) -> None:
        """Sends the frames of the gestures scheduled so far."""
        while self.world.now <= self.hand.now + 1 / FPS:
            self.world.advance_frame()
        self.hand.now = self.world.now

    def arrange_pieces(self, target: Layout, linger: bool = False) -> None:
        """Moves pieces one at a time until the board matches `target`. With `linger`, the hand then hovers."""
        with self.use_hand():
            self.restore_toppled_pieces(target)
            for square in self.find_surplus_squares(target):
                self.hand.pick_up_piece(square)
                self.hand.discard_pieces()
            # The king goes first in castling.
            for square, shape in sorted(self.find_missing_pieces(target).items(), key=lambda item: -item[1].piece_type):
                self.hand.discard_pieces()
                sources = [
                    origin for origin, misplaced in self.find_misplaced_pieces(target).items() if misplaced == shape
                ]
                self.hand.place_piece(
                    self.hand.pick_up_piece(sources[0]) if sources else self.hand.fetch_spare(shape), square
                )
            if linger and not self.hand.held:
                self.hold_over_edge()

    def find_missing_pieces(self, target: Layout) -> Layout:
        """Returns the entries of `target` that the board lacks."""
        return dict(sorted(target.items() - self.table.get_layout().items(), key=lambda item: item[0]))

    def find_misplaced_pieces(self, target: Layout) -> Layout:
        """Returns the standing pieces that differ from `target`."""
        return {square: shape for square, shape in self.table.get_layout().items() if target.get(square) != shape}

    def find_surplus_squares(self, target: Layout) -> list[chess.Square]:
        """Returns the squares of misplaced pieces that have no destination, and that no capture will displace."""
        needed = Counter(self.find_missing_pieces(target).values())
        squares = []
        for square, shape in self.find_misplaced_pieces(target).items():
            needed[shape] -= square not in target
            if needed[shape] < 0 and square not in target:
                squares.append(square)
        return squares

    def restore_toppled_pieces(self, target: Layout) -> None:
        """Stands each toppled piece on a square where `target` needs it, or discards it."""
        while self.table.toppled:
            piece = self.table.toppled.pop()
            self.hand.reach_piece(piece)
            self.hand.held.append(piece)
            if destinations := [
                square for square, shape in self.find_missing_pieces(target).items() if shape == piece.shape
            ]:
                self.hand.place_piece(piece, destinations[0])
            self.hand.discard_pieces()

    def hover_hand(self) -> None:
        """Holds the hand over the board's edge, then withdraws it."""
        with self.use_hand():
            self.hold_over_edge()

    def hold_over_edge(self) -> None:
        """Holds the hand just inside the board's edge for 2 to 4 s."""
        self.world.record.add_incident("hand hovered")
        inside = self.rng.uniform(0, 0.8)
        uniform = self.rng.uniform
        self.hand.move_hand(
            self.table.board.to_table((uniform(0.5, 7.5), inside if self.colour else 8 - inside, uniform(1.2, 2)))
        )
        self.hand.wait(uniform(2, 4))

    def bump_board(self) -> None:
        """Displaces the board within one frame, then waits."""
        self.world.record.add_incident("board bumped")
        self.table.bump_board(self.world.now, 1 / FPS)
        self.world.wait(self.rng.uniform(0.5, 1.5))

    def set_up_board(self) -> None:
        """Restores the start position instantly, while a hand is over the board."""
        with self.use_hand():
            self.hand.move_hand((4, 4, 2))
            self.send_pending_frames()
            for piece in [*self.table.standing.values(), *self.table.toppled]:
                self.table.remove_piece(piece)
            for square, shape in START_LAYOUT.items():
                self.table.add_piece(shape, self.table.sample_pose(square, 0)[:3])
            self.restock_graveyard()
            self.hand.move_hand((3, 4, 2))

    def restock_graveyard(self) -> None:
        """Empties the graveyard, then adds the spare queens."""
        for piece in self.table.graveyard_pieces:
            self.table.remove_piece(piece)
        for shape, position in zip(SPARES, self.spare_slots, strict=True):
            self.table.add_piece(shape, position)

    def return_missing_pieces(self) -> bool:
        """Places the pieces that the arm needs for setting up, but cannot reach, on free squares.

        Returns whether there were any.
        """
        within_reach = Counter(piece.shape for piece in [*self.table.standing.values(), *self.table.graveyard_pieces])
        missing = list((Counter(START_LAYOUT.values()) - within_reach).elements())
        with self.use_hand():
            for shape in missing:
                free = [square for square in chess.SQUARES if square not in self.table.standing]
                destination = max(
                    free, key=lambda square: (START_LAYOUT.get(square) == shape, square not in START_LAYOUT)
                )
                self.hand.place_piece(self.hand.fetch_spare(shape), destination)
        return bool(missing)


def choose_weak_move(position: chess.Board, rng: Generator) -> chess.Move:
    """Returns a random move that favours captures, rare moves and undefended pieces."""

    def compute_weight(move: chess.Move) -> float:
        after = position.copy(stack=False)
        after.push(move)
        if any(is_mating_move(after, reply) for reply in list(after.legal_moves)):
            return 1000 if position.ply() >= ALLOW_MATE_FROM_PLY else 0.01
        if move.promotion or position.is_castling(move) or position.is_en_passant(move):
            return 100
        attacked, defended = (after.is_attacked_by(side, move.to_square) for side in (after.turn, position.turn))
        return 60 if position.is_capture(move) or (attacked and not defended) else 1

    moves = [move for move in position.legal_moves if move.promotion in (None, chess.QUEEN)]
    weights = np.array([compute_weight(move) for move in moves])
    return moves[rng.choice(len(moves), p=weights / weights.sum())]


def is_mating_move(position: chess.Board, move: chess.Move) -> bool:
    """Reports whether `move` gives checkmate in `position`."""
    position.push(move)
    mate = position.is_checkmate()
    position.pop()
    return mate
