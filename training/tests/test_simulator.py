import json
from dataclasses import replace
from itertools import islice

import chess
import cv2
import numpy as np
import pytest
import torch

from training import simulate
from training.assets import MAX_GAMES
from training.simulator.camera import Camera
from training.simulator.disturbances import DISTURBANCES
from training.simulator.game_records import GameRecord, find_features, generate_game_records, read_game_records
from training.simulator.ground_truth import build_ground_truth
from training.simulator.scene_factory import SceneFactory, fit_viewpoint, sample_lighting
from training.simulator.scene_setup import CORNERS, Board, Hand, Piece
from training.simulator.script import Script
from training.simulator.script_generator import apply_disturbance, generate_script
from training.tracer import RenderedImages, Tracer, pack_scenes
from training.view import FOREIGN

SIZE = (192, 156)
FPS = 10
# White can castle either way, capture, take en passant and promote.
ALL_MOVE_TYPES_FEN = "r3k2r/1P3ppp/8/3pP3/6b1/7P/P4PP1/R3K2R w KQkq d6 0 1"
MOVES = "a2a4 h3g4 e1g1 e5d6 b7b8q b7a8q b7a8n"


@pytest.fixture(scope="module")
def factory():
    return SceneFactory(None, np.random.default_rng(0))


@pytest.fixture(scope="module")
def setup(factory):
    # From this low, White's hand hides squares that it is not over.
    return replace(
        factory.create_setup(np.random.default_rng(0), SIZE), viewpoint=fit_viewpoint(np.array([5, -7, 11]), SIZE, 0.9)
    )


@pytest.fixture(scope="module")
def tracer(factory):
    return Tracer(factory.textures, torch.device("cpu"))


def create_script(setup, seed=0, fen=ALL_MOVE_TYPES_FEN):
    rng = np.random.default_rng(seed)
    return Script(setup, sample_lighting(rng), rng, fen)


def parse_moves(text):
    return [chess.Move.from_uci(word) for word in text.split()]


def read_position(state):
    """Returns the pieces of `state` by square, counting an upturned rook or a pawn on the last rank as a queen."""
    pieces = {}
    for piece in state.pieces:
        x, y, _ = state.board.from_table(piece.base)
        if 0 < x < 8 and 0 < y < 8:
            square = chess.square(int(x), int(y))
            kind = piece.shape.piece_type
            assert square not in pieces
            assert not piece.moving
            assert max(abs(x % 1 - 0.5), abs(y % 1 - 0.5)) < 0.3
            upturned = kind == chess.ROOK and piece.tilt == np.pi
            assert upturned or piece.tilt == piece.base[2] == 0
            queen = upturned or (kind == chess.PAWN and int(y) in (0, 7))
            pieces[square] = chess.Piece(chess.QUEEN if queen else kind, piece.shape.color)
    return pieces


def check_against_truth(script):
    truth = build_ground_truth(script, FPS)
    position = chess.Board(truth["start_fen"])
    for played in truth["played"]:
        while len(position.move_stack) >= played["ply"]:
            position.pop()
        position.push_uci(played["uci"])
        if played["clear"] is not None:
            assert played["released"] <= played["clear"] < played["released"] + 1.5
            assert read_position(script.timeline.compute_state(played["clear"])) == position.piece_map()
    assert [move.uci() for move in position.move_stack] == truth["moves"]
    times = [played["released"] for played in truth["played"]]
    assert times == sorted(times)
    return position, truth


@pytest.mark.parametrize("kind", sorted(DISTURBANCES.keys() - {"promotion_late_swap"}))
def test_each_disturbance_matches_ground_truth(setup, kind):
    applied_count = 0
    for seed, move in enumerate(parse_moves(MOVES)):
        script = create_script(setup, seed)
        if DISTURBANCES[kind].is_applicable(script, move):
            apply_disturbance(script, kind, [move])
            script.pause(1)
            position, truth = check_against_truth(script)
            end = script.timeline.compute_state(script.now)
            assert truth["moves"] == [move.uci()]
            assert read_position(end) == position.piece_map()
            assert not end.hands
            assert not end.lighting.is_dark
            applied_count += 1
    assert applied_count


def test_late_swap_replaces_promoted_pawn(setup):
    script = create_script(setup)

    def count_pawns():
        return sum(piece.shape.symbol() == "P" for piece in script.table.standing.values())

    before = count_pawns()
    apply_disturbance(script, "promotion_pawn_left", parse_moves("b7a8q"))
    script.play_move(*parse_moves("e8e7"))
    assert count_pawns() == before
    apply_disturbance(script, "promotion_late_swap", parse_moves("a2a3"))
    assert count_pawns() == before - 1
    assert read_position(script.timeline.compute_state(script.now)) == script.position.piece_map()


def test_generated_script_matches_ground_truth(setup):
    script = create_script(setup, fen=chess.STARTING_FEN)
    game = next(generate_game_records(np.random.default_rng(1)))
    generate_script(script, game, disturbance_share=1)
    position, truth = check_against_truth(script)
    assert position.move_stack == game.moves
    assert len(truth["played"]) > len(truth["moves"])


def test_blitz_has_clear_time_only_for_last_move(setup):
    script = create_script(setup, fen=chess.STARTING_FEN)
    apply_disturbance(script, "blitz", parse_moves("e2e4 d7d5 e4d5 d8d5 b1c3 d5a5"))
    *overlapping, last = check_against_truth(script)[1]["played"]
    assert overlapping
    assert all(
        played["clear"] is None and len(script.timeline.compute_state(played["released"]).hands) == 2
        for played in overlapping
    )
    assert last["clear"]


def test_clear_time_is_none_in_darkness(setup):
    script = create_script(setup)
    lighting = script.timeline.compute_state(0).lighting
    script.timeline.lighting_changes.append((1, replace(lighting, gain=0)))
    script.play_move(*parse_moves("a2a4"))
    assert build_ground_truth(script, FPS)["played"][0]["clear"] is None


@pytest.mark.parametrize("fen", [ALL_MOVE_TYPES_FEN, "8/7p/8/4k3/8/8/P7/4K3 w - - 0 1"])
@pytest.mark.parametrize(("result", "on_light"), [("1-0", 2), ("0-1", 0), ("1/2-1/2", 1)])
def test_kings_signal_the_result(setup, fen, result, on_light):
    script = create_script(setup, fen=fen)
    script.signal_result(result)
    kings = {
        square
        for square, piece in read_position(script.timeline.compute_state(script.now)).items()
        if piece.piece_type == chess.KING
    }
    assert len(kings & {chess.E4, chess.D5}) == on_light
    assert len(kings & {chess.D4, chess.E5}) == 2 - on_light


@pytest.mark.parametrize(("turn", "move"), [("w", "e2e4"), ("b", "e7e5")])
def test_clear_time_is_first_unoccluded_frame(setup, tracer, turn, move):
    script = create_script(setup, fen=chess.STARTING_FEN.replace(" w ", f" {turn} "))
    script.play_move(*parse_moves(move))
    fps = 50
    clear = build_ground_truth(script, fps)["played"][0]["clear"]

    def render_labels(state, bodies, view):
        return RenderedImages.from_planes(
            tracer.render_planes(pack_scenes([replace(setup, viewpoint=view).build_scene(state, bodies)]), SIZE)
        ).labels[0]

    def count_occluded_pixels(time):
        state = script.timeline.compute_state(time)
        count = 0
        pieces = [setup.create_piece_body(piece) for piece in state.pieces]
        hands = setup.create_limb_bodies(state)
        overhead = fit_viewpoint(np.array([4, 3.9, 300]), SIZE, 1)
        for view in (setup.viewpoint, overhead):
            area = (render_labels(state, pieces, view) > 0).byte().numpy()
            cv2.fillConvexPoly(area, view.project_points(list(CORNERS.values())).round().astype(np.int32), 1)
            count += area[render_labels(state, hands + pieces, view).numpy() == FOREIGN].sum()
        return count

    assert count_occluded_pixels(clear) <= 3
    assert count_occluded_pixels(clear - 1 / fps) > 0


def test_is_obstructed_detects_occluded_piece_top(setup):
    # From here, the top of a king on h8 is seen against the table beyond the eighth rank.
    setup = replace(setup, viewpoint=fit_viewpoint(np.array([14, -2, 11]), SIZE, 0.9))
    empty = create_script(setup, fen="8/8/8/8/8/8/8/8 w - - 0 1").timeline.compute_state(0)
    king = Piece(chess.Piece.from_symbol("k"), (7.7, 7.7, 0))
    reaches = [empty._replace(hands=(Hand(chess.BLACK, (9.5, y, 2.5), np.pi),)) for y in np.arange(6, 9, 0.1)]
    past_the_board = [state for state in reaches if not setup.is_obstructed(state)]
    hidden = [setup.is_obstructed(state._replace(pieces=(king,))) for state in past_the_board]
    assert hidden[0]
    assert not hidden[-1]


@pytest.mark.parametrize("kind", ["victim_first", "knock_over", "bump", "lights_changed"])
def test_incremental_render_matches_full_render(setup, tracer, kind):
    script = create_script(setup)
    apply_disturbance(script, kind, parse_moves("h3g4"))
    camera = Camera(setup, tracer, script.rng)
    first = camera.render_clean_frame(script.timeline.compute_state(0))
    for time in np.arange(1.9, script.now + 0.4, 0.4):
        state = script.timeline.compute_state(time)
        frame = camera.render_clean_frame(state)
    assert cv2.absdiff(frame, first).max() > 40
    assert cv2.absdiff(frame, Camera(setup, tracer, script.rng).render_clean_frame(state)).max() <= 3


def test_composited_hand_matches_traced_hand(setup, tracer):
    script = create_script(setup)
    script.play_move(*parse_moves("e5d6"))
    state = script.timeline.compute_state(script.played[0].released - 0.15)
    state = state._replace(lighting=replace(state.lighting, gain=1))
    bodies = [*map(setup.create_piece_body, state.pieces), *setup.create_limb_bodies(state)]
    traced = tracer.render_image(setup.build_scene(state, bodies), SIZE)
    camera = Camera(setup, tracer, script.rng)
    without = cv2.absdiff(traced, camera.render_clean_frame(state._replace(hands=()))).mean()
    assert cv2.absdiff(traced, camera.render_clean_frame(state)).mean() < min(2.5, without / 2)


def test_stencil_follows_board_displacement(setup, tracer):
    state = create_script(setup).timeline.compute_state(0)._replace(pieces=(), board=Board(0.4, -0.4, 0.05))
    image = Camera(setup, tracer, np.random.default_rng(0)).render_clean_frame(state).mean(axis=2)
    centres = state.board.to_table([(x + 0.3, y + 0.7, 0) for x, y in np.ndindex(8, 8)])
    columns, rows = setup.viewpoint.project_points(centres).round().astype(int).T
    is_dark = np.array([(x + y) % 2 == 0 for x, y in np.ndindex(8, 8)])
    assert np.quantile(image[rows, columns][is_dark], 0.9) < np.quantile(image[rows, columns][~is_dark], 0.1)


def test_read_game_records_skips_training_games(tmp_path):
    (tmp_path / "games.pgn").write_text("1. d4 *\n\n" * MAX_GAMES + "1. e4 *\n\n1. e4 a6 2. e5 d5 3. exd6 *\n\n")
    first, second = islice(read_game_records(tmp_path / "games.pgn", np.random.default_rng(0)), 2)
    assert {len(first.moves), len(second.moves)} == {1, 5}
    assert first.moves[0] == second.moves[0] == chess.Move.from_uci("e2e4")


def test_generated_games_include_rare_moves():
    features = set().union(*map(find_features, islice(generate_game_records(np.random.default_rng(0)), 12)))
    assert features >= {"castling", "en passant", "promotion", "under-promotion"}
    assert find_features(GameRecord(parse_moves("f2f3 e7e5 g2g4 d8h4"))) == {"ends by rule"}


def test_simulate_skips_completed_game(tmp_path, tracer, monkeypatch):
    monkeypatch.setattr(simulate, "Tracer", lambda *_: tracer)
    (tmp_path / "moves.txt").write_text("f2f3 e7e5 g2g4 d8h4")
    arguments = [str(tmp_path), "--moves", str(tmp_path / "moves.txt"), "--size", "90x70", "--mishaps", "0"]
    simulate.main(arguments)
    truth = json.loads((tmp_path / "game-001/truth.json").read_text())
    video = tmp_path / "game-001/video.mp4"
    assert (truth["result"], truth["mishaps"], len(truth["moves"])) == ("0-1", [], 4)
    seconds = cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT) / FPS
    assert seconds == pytest.approx(truth["played"][-1]["clear"] + 3.2, abs=0.4)
    video.unlink()
    simulate.main(arguments)
    assert not video.exists()
