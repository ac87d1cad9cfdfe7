"""The irregular events of real games. Each function takes the next move, and has played it when it returns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import chess
import numpy as np

from training.simulator.scene_factory import sample_lighting
from training.simulator.script import THINKING_SECONDS, Script, get_castling_rook_squares, get_en_passant_victim_square

# Applies to 85% of eligible plies when a quarter of all plies have a disturbance.
RARE_BOOST = 3.4


def choose_option[Option](script: Script, options: Sequence[Option]) -> Option:
    """Returns a random element of `options`."""
    return options[int(script.rng.integers(len(options)))]


def choose_own_square(script: Script) -> chess.Square:
    """Returns a random square with a piece of the side to move."""
    return choose_option(script, list(chess.SquareSet(script.position.occupied_co[script.position.turn])))


def pause_and_play(script: Script, move: chess.Move) -> None:
    """Plays `move` after a random thinking time."""
    script.pause(*THINKING_SECONDS)
    script.play_move(move)


# Ways to make a move


def find_intermediate_squares(position: chess.Board, move: chess.Move) -> list[chess.Square]:
    """Returns the squares on the path of `move` that are legal destinations themselves."""
    between = chess.SquareSet(chess.between(move.from_square, move.to_square))
    return [square for square in between if position.is_legal(chess.Move(move.from_square, square))]


def slide_piece(script: Script, move: chess.Move) -> None:
    """Slides the piece, pausing on a legal intermediate square."""
    player = script.begin_action()
    piece = player.pick_up_piece(move.from_square)
    player.carry_to_square(piece, choose_option(script, find_intermediate_squares(script.position, move)), arc=0)
    player.wait(script.rng.uniform(0.3, 0.9))
    player.place_piece(piece, move.to_square, arc=0)
    script.complete_move(player, move)


def hold_in_air(script: Script, move: chess.Move) -> None:
    """Holds the piece over one of its legal destinations before placing it."""
    player = script.begin_action()
    piece = player.pick_up_piece(move.from_square)
    options = [other.to_square for other in script.position.legal_moves if other.from_square == move.from_square]
    hover_square = choose_option(script, options)
    player.carry_to_square(
        piece, hover_square, height=script.rng.uniform(0.4, 1.2) + (hover_square in script.table.standing)
    )
    player.wait(script.rng.uniform(0.8, 2.5))
    player.place_piece(piece, move.to_square, arc=0.3)
    script.complete_move(player, move)


def remove_victim_first(script: Script, move: chess.Move) -> None:
    """Removes the captured piece before moving the capturing one."""
    player = script.begin_action()
    player.pick_up_piece(move.to_square)
    player.discard_pieces()
    player.wait(script.rng.uniform(0, 0.6))
    player.move_piece(move.from_square, move.to_square)
    script.complete_move(player, move)


def place_capturer_first(script: Script, move: chess.Move) -> None:
    """Pushes the captured piece aside with the capturing one, and removes it last."""
    player = script.begin_action()
    victim = script.table.standing.pop(move.to_square)
    piece = player.pick_up_piece(move.from_square)
    player.carry_to_square(piece, move.to_square)
    push_direction = piece.last[:2] - piece.motions[-1].origin[:2]
    aside = piece.last[:2] + 0.6 * push_direction / np.linalg.norm(push_direction)
    victim.add_motion(player.now - 0.1, player.now, (*aside, *victim.last[2:]))
    player.release_piece(piece, move.to_square)
    player.reach_piece(victim)
    player.wait(script.rng.uniform(0.1, 0.4))
    player.held.append(victim)
    player.released_at = player.now
    script.complete_move(player, move)


def castle_fast(script: Script, move: chess.Move) -> None:
    """Castles in about two thirds of the usual time."""
    player = script.players[script.position.turn]
    original = player.duration_scale
    player.duration_scale = 0.65
    script.play_move(move)
    player.duration_scale = original


def castle_slow(script: Script, move: chess.Move) -> None:
    """Castles with the hand withdrawn between the king and the rook."""
    player = script.begin_action()
    player.move_piece(move.from_square, move.to_square)
    player.withdraw_hand()
    player.wait(script.rng.uniform(0.6, 1))
    player.move_piece(*get_castling_rook_squares(move))
    script.complete_move(player, move)


def castle_rook_first(script: Script, move: chess.Move) -> None:
    """Castles by moving the rook before the king."""
    player = script.begin_action()
    player.move_piece(*get_castling_rook_squares(move))
    if script.rng.random() < 0.6:
        player.withdraw_hand()
    # The king is gripped at most 1.2 s after the rook is released.
    player.wait(script.rng.uniform(0, max(player.released_at + 0.6 - player.now, 0)))
    player.move_piece(move.from_square, move.to_square, arc=1.2)
    script.complete_move(player, move)


def remove_en_passant_victim_last(script: Script, move: chess.Move) -> None:
    """Captures en passant, removing the captured pawn after a pause."""
    player = script.begin_action()
    player.move_piece(move.from_square, move.to_square)
    if script.rng.random() < 0.5:
        player.withdraw_hand()
    player.wait(script.rng.uniform(0.1, 0.6))
    player.pick_up_piece(get_en_passant_victim_square(move))
    script.complete_move(player, move)


def promote_by_swap(script: Script, move: chess.Move) -> None:
    """Leaves the pawn on the last rank while its replacement is fetched."""
    player = script.begin_action()
    player.move_piece(move.from_square, move.to_square)
    player.discard_pieces()
    player.place_piece(
        player.fetch_spare(chess.Piece(move.promotion or chess.QUEEN, script.position.turn)), move.to_square
    )
    script.complete_move(player, move)


def promote_without_swap(script: Script, move: chess.Move) -> None:
    """Leaves the pawn on the last rank to represent a queen."""
    player = script.begin_action()
    player.move_piece(move.from_square, move.to_square)
    script.complete_move(player, move)


def promote_to_upturned_rook(script: Script, move: chess.Move) -> None:
    """Replaces the pawn with an upturned rook that represents a queen."""
    player = script.begin_action()
    player.pick_up_piece(move.from_square)
    player.discard_pieces()
    player.place_piece(player.fetch_spare(chess.Piece(chess.ROOK, script.position.turn), upturned=True), move.to_square)
    script.complete_move(player, move)


# Events before a move


def find_unswapped_pawns(script: Script) -> list[chess.Square]:
    """Returns the squares on which a pawn represents a queen of the side to move."""
    queens = script.position.pieces(chess.QUEEN, script.position.turn)
    return [square for square in queens if script.table.standing[square].shape.piece_type == chess.PAWN]


def swap_promoted_pawn(script: Script, move: chess.Move) -> None:
    """Replaces a pawn that represents a queen, then plays `move`."""
    player = script.begin_action()
    player.place_piece(
        player.fetch_spare(chess.Piece(chess.QUEEN, script.position.turn)), find_unswapped_pawns(script)[0]
    )
    player.discard_pieces()
    script.end_action(player)
    pause_and_play(script, move)


def touch_piece(script: Script, move: chess.Move) -> None:
    """Touches a piece without moving it, then plays `move`."""
    player = script.begin_action()
    player.reach_piece(script.table.standing[choose_own_square(script)])
    player.wait(script.rng.uniform(0.3, 1.2))
    script.end_action(player)
    pause_and_play(script, move)


def lift_piece(script: Script, move: chess.Move) -> None:
    """Lifts a piece and returns it to its square, then plays `move`."""
    player = script.begin_action()
    square = choose_own_square(script)
    piece = player.pick_up_piece(square)
    player.carry_to_square(piece, square, arc=0, height=script.rng.uniform(0.5, 1.5))
    player.wait(script.rng.uniform(0.3, 1.5))
    player.place_piece(piece, square, arc=0)
    script.end_action(player)
    pause_and_play(script, move)


def adjust_pieces(script: Script, move: chess.Move) -> None:
    """Repositions one to three pieces within their squares, then plays `move`."""
    player = script.begin_action()
    for _ in range(script.rng.integers(1, 4)):
        square = choose_option(script, list(script.table.standing))
        player.move_piece(square, square, arc=0)
    script.end_action(player)
    pause_and_play(script, move)


def rest_hand(script: Script, move: chess.Move) -> None:
    """Holds a hand over the board for 2 to 4 s, then plays `move`."""
    player = script.begin_action(choose_option(script, chess.COLORS))
    player.move_hand((*script.rng.uniform(1, 7, 2), script.rng.uniform(1.3, 2)))
    for _ in range(2):
        player.wait(script.rng.uniform(1, 2))
        player.move_hand(player.hand.last + script.rng.normal(0, (0.2, 0.2, 0.05)), arc=0)
    script.end_action(player)
    pause_and_play(script, move)


def list_undoable_moves(position: chess.Board) -> list[chess.Move]:
    """Returns the legal moves that neither promote nor end the game."""

    def ends_game(move: chess.Move) -> bool:
        after = position.copy(stack=False)
        after.push(move)
        return after.is_game_over()

    return [move for move in position.legal_moves if not move.promotion and not ends_game(move)]


def take_back_moves(script: Script, move: chess.Move) -> None:
    """Plays and takes back one to three plies, then plays `move`. A third of the time the first of them is `move`."""
    layouts = []
    for ply in range(script.rng.integers(1, 4)):
        if options := list_undoable_moves(script.position):
            layouts.append(dict(script.table.standing))
            script.play_move(
                move if ply == 0 and move in options and script.rng.random() < 0.33 else choose_option(script, options)
            )
            script.pause(0.8, 1.5)
    for layout in reversed(layouts):
        script.position.pop()
        player = script.begin_action()
        squares = {piece: square for square, piece in script.table.standing.items()}
        displaced = [(square, piece) for square, piece in layout.items() if squares.get(piece) != square]
        for square, piece in sorted(displaced, key=lambda pair: pair[1] not in squares):
            if piece in squares:
                player.pick_up_piece(squares[piece])
            else:
                player.fetch_piece(piece)
            player.place_piece(piece, square)
        script.end_action(player)
        script.pause(0, 0.3)
    script.pause(2)
    script.play_move(move)


def make_illegal_move(script: Script, move: chess.Move) -> None:
    """Makes an illegal move, reverts it after 3 to 4 s, then plays `move`."""
    position = script.position
    origin = choose_own_square(script)
    allowed = {legal.to_square for legal in position.legal_moves if legal.from_square == origin}
    empty = [square for square in chess.SquareSet(~position.occupied & chess.BB_ALL) if square not in allowed]
    target = choose_option(script, sorted(empty, key=lambda square: chess.square_distance(square, origin))[:10])
    player = script.begin_action()
    player.move_piece(origin, target)
    player.withdraw_hand()
    player.wait(script.rng.uniform(3, 4) - (player.now - player.released_at) - 0.3)
    player.move_piece(target, origin)
    script.end_action(player)
    pause_and_play(script, move)


def topple_piece(script: Script, move: chess.Move) -> None:
    """Topples a piece, stands it up again, then plays `move`."""
    table = script.table
    player = script.begin_action()
    square = choose_option(script, [square for square, piece in table.standing.items() if not piece.last[4]])
    piece = table.standing[square]
    toppled_pose = table.sample_toppled_pose(piece)
    player.move_hand(table.compute_grip_point(piece, piece.last))
    piece.add_motion(player.now, player.now + 0.25, toppled_pose)
    player.withdraw_hand()
    player.wait(script.rng.uniform(0.6, 2.4))
    player.move_piece(square, square, arc=0.4)
    script.end_action(player)
    pause_and_play(script, move)


def bump_board(script: Script, move: chess.Move) -> None:
    """Displaces the board, then plays `move`."""
    script.table.bump_board(script.begin_action().now, seconds=0.15)
    script.pause(0.5, 1.5)
    pause_and_play(script, move)


def change_lights(script: Script, move: chess.Move) -> None:
    """Replaces the lighting instantly, then plays `move`."""
    script.timeline.lighting_changes.append((script.begin_action().now, sample_lighting(script.rng)))
    pause_and_play(script, move)


def darken_frames(script: Script, move: chess.Move, gain: float, stray_light: float) -> None:
    """Applies `gain` and `stray_light` for 1 to 3 s, and plays `move` during or after that interval."""
    start = script.begin_action().now
    original = script.timeline.lighting_changes[-1][1]
    moves_in_dark = script.rng.random() < 0.4
    if moves_in_dark:
        script.pause(0.2)
        script.play_move(move)
    script.now = max(script.now, start + script.rng.uniform(1, 3))
    script.timeline.lighting_changes += [
        (start, replace(original, gain=gain, stray_light=stray_light)),
        (script.now, original),
    ]
    if not moves_in_dark:
        pause_and_play(script, move)


def switch_lights_off(script: Script, move: chess.Move) -> None:
    """Darkens the frames as if the lights were off."""
    darken_frames(script, move, gain=script.rng.uniform(0.0003, 0.002), stray_light=0)


def cover_lens(script: Script, move: chess.Move) -> None:
    """Darkens the frames as if the lens were covered."""
    darken_frames(script, move, gain=0, stray_light=script.rng.uniform(0.002, 0.04))


# Preconditions


def is_any_move(script: Script, move: chess.Move) -> bool:
    """Returns True, for disturbances that apply to every move."""
    return True


def is_simple(script: Script, move: chess.Move) -> bool:
    """Reports whether `move` is not a promotion, castling or en passant."""
    return not (move.promotion or script.position.is_castling(move) or script.position.is_en_passant(move))


def can_slide(script: Script, move: chess.Move) -> bool:
    """Reports whether `move` is simple and has a legal intermediate square."""
    return is_simple(script, move) and bool(find_intermediate_squares(script.position, move))


def is_capture(script: Script, move: chess.Move) -> bool:
    """Reports whether `move` is a simple capture."""
    return is_simple(script, move) and script.position.is_capture(move)


def is_castling(script: Script, move: chess.Move) -> bool:
    """Reports whether `move` is castling."""
    return script.position.is_castling(move)


def is_queen_promotion(script: Script, move: chess.Move) -> bool:
    """Reports whether `move` promotes to a queen."""
    return move.promotion == chess.QUEEN


class Disturbance(NamedTuple):
    """A disturbance's action, its precondition and its sampling weight."""

    apply: Callable[[Script, chess.Move], None]
    is_applicable: Callable[[Script, chess.Move], bool] = is_any_move
    weight: float = 1
    # Above 1, the disturbance is rarely applicable: it excludes the common ones, and multiplies the probability by
    # this.
    boost: float = 1


# The keys are the `kind` values in truth.json. Their order affects the sampling for a given seed.
DISTURBANCES = {
    "slide": Disturbance(slide_piece, can_slide, 5),
    "hold_in_air": Disturbance(hold_in_air, is_simple),
    "victim_first": Disturbance(remove_victim_first, is_capture, 5),
    "capturer_first": Disturbance(place_capturer_first, is_capture, 4),
    "castle_fast": Disturbance(castle_fast, is_castling, 0.7, boost=RARE_BOOST),
    "castle_slow": Disturbance(castle_slow, is_castling, boost=RARE_BOOST),
    "castle_rook_first": Disturbance(castle_rook_first, is_castling, boost=RARE_BOOST),
    "en_passant_victim_last": Disturbance(
        remove_en_passant_victim_last, lambda script, move: script.position.is_en_passant(move), boost=RARE_BOOST
    ),
    "promotion_swap": Disturbance(promote_by_swap, lambda script, move: bool(move.promotion), boost=RARE_BOOST),
    "promotion_pawn_left": Disturbance(promote_without_swap, is_queen_promotion, 2, boost=RARE_BOOST),
    "promotion_upturned_rook": Disturbance(promote_to_upturned_rook, is_queen_promotion, boost=RARE_BOOST),
    "promotion_late_swap": Disturbance(
        swap_promoted_pawn, lambda script, move: bool(find_unswapped_pawns(script)), boost=2
    ),
    "touch": Disturbance(touch_piece),
    "lift": Disturbance(lift_piece),
    "adjust": Disturbance(adjust_pieces),
    "resting_hand": Disturbance(rest_hand),
    "takeback": Disturbance(take_back_moves, lambda script, move: bool(list_undoable_moves(script.position))),
    "illegal_move": Disturbance(make_illegal_move),
    "knock_over": Disturbance(topple_piece),
    "bump": Disturbance(bump_board, weight=0.7),
    "lights_changed": Disturbance(change_lights, weight=0.7),
    "lights_off": Disturbance(switch_lights_off, weight=0.6),
    "lens_covered": Disturbance(cover_lens, weight=0.6),
}
