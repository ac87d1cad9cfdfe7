"""The games to simulate, selected so that rare moves are frequent."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import chess
import chess.pgn
from numpy.random import Generator

from training.assets import MAX_GAMES

PREFERRED_PLIES = range(40, 111)
# Successive games are selected for these features.
REQUESTED_FEATURES = (
    {"promotion", "two promotions", "castling"},
    {"en passant", "castling"},
    {"under-promotion"},
    {"promotion", "en passant"},
    {"ends by rule", "promotion"},
    {"promotion", "two promotions"},
)


class GameRecord(NamedTuple):
    """A game's moves from the start position, and its PGN result."""

    moves: list[chess.Move]
    result: str = "*"


def find_features(record: GameRecord) -> set[str]:
    """Returns the names, as in REQUESTED_FEATURES, of the rare events in `record`."""
    position = chess.Board()
    features = set()
    for move in record.moves:
        if move.promotion:
            features.add("promotion" if move.promotion == chess.QUEEN else "under-promotion")
        elif position.is_castling(move):
            features.add("castling")
        elif position.is_en_passant(move):
            features.add("en passant")
        position.push(move)
    if sum(bool(move.promotion) for move in record.moves) > 1:
        features.add("two promotions")
    if position.is_game_over():
        features.add("ends by rule")
    return features


def truncate_at_game_over(record: GameRecord) -> GameRecord:
    """Returns `record` without the moves that were played after the rules had ended the game."""
    position = chess.Board()
    for move in record.moves:
        if position.is_game_over():
            break
        position.push(move)
    return GameRecord(position.move_stack, record.result)


def read_game_records(path: Path, rng: Generator) -> Iterator[GameRecord]:
    """Yields the games at `path` that training does not read, endlessly. None repeats until all have been used."""
    records = []
    with path.open(encoding="utf-8") as text:
        for _ in range(MAX_GAMES):
            chess.pgn.skip_game(text)
        while game := chess.pgn.read_game(text):
            if "FEN" not in game.headers and not game.errors and game.next():
                records.append(GameRecord(list(game.mainline_moves()), game.headers["Result"]))
    if not records:
        raise SystemExit(f"{path} has no games after the first {MAX_GAMES}, which training uses")
    unused: list[tuple[GameRecord, set[str]]] = []
    for requested in cycle(REQUESTED_FEATURES):
        unused = unused or [(records[i], find_features(records[i])) for i in rng.permutation(len(records))]
        ratings = [len(requested & features) + rate_length(record) for record, features in unused]
        yield truncate_at_game_over(unused.pop(ratings.index(max(ratings)))[0])


def rate_length(record: GameRecord) -> float:
    """Returns -1 for every 30 plies outside PREFERRED_PLIES, which offsets one requested feature."""
    return -max(PREFERRED_PLIES.start - len(record.moves), len(record.moves) - PREFERRED_PLIES[-1], 0) / 30


def generate_game_records(rng: Generator) -> Iterator[GameRecord]:
    """Yields random games that favour pawn moves and rare moves, endlessly."""
    while True:
        position = chess.Board()
        length = rng.integers(PREFERRED_PLIES.start, PREFERRED_PLIES.stop)
        while position.ply() < length and not position.is_game_over():
            moves = list(position.legal_moves)
            weights = [compute_move_weight(position, move) for move in moves]
            position.push(moves[rng.choice(len(moves), p=[weight / sum(weights) for weight in weights])])
        yield GameRecord(position.move_stack)


def compute_move_weight(position: chess.Board, move: chess.Move) -> float:
    """Returns the sampling weight of `move` in a random game."""
    if move.promotion:
        return 60 if move.promotion == chess.QUEEN else 10
    if position.is_castling(move) or position.is_en_passant(move):
        return 100
    piece_type = position.piece_type_at(move.from_square)
    if piece_type == chess.PAWN:
        rank = chess.square_rank(move.to_square)
        return rank if position.turn else 7 - rank
    if piece_type in (chess.KING, chess.ROOK):
        return 0.1 if position.has_castling_rights(position.turn) else 1
    return 4 if chess.BB_SQUARES[move.from_square] & chess.BB_BACKRANKS else 1
