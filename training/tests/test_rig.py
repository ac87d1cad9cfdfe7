import json

import chess
import numpy as np
import pytest

from training.rig.__main__ import main
from training.rig.arm import COLLISION, Arm
from training.rig.faults import FAULT_KINDS, Fault
from training.rig.person import START_LAYOUT, Person, choose_weak_move
from training.rig.piece_state import SQUARE_MM
from training.rig.record import Record
from training.rig.robot_setup import create_robot_setup
from training.rig.world import World
from training.simulator.robot import Gripper
from training.simulator.scene_factory import SceneFactory

GRIP_OFFSET = np.array([0, 0, 0.5])


@pytest.fixture(scope="module")
def robot_setup():
    rng = np.random.default_rng(0)
    return create_robot_setup(SceneFactory(None, rng), rng, (640, 512), (60, 89), side=2)


@pytest.fixture
def world(robot_setup):
    return World(robot_setup[0], lambda state: 0, Record(), np.random.default_rng(0))


@pytest.fixture
def arm(world, robot_setup):
    return Arm(world, robot_setup[1])


def transfer_piece(arm, origin, target, fault=None, miss_mm=0):
    arm.begin_plan(fault and Fault(fault, 0))
    pick = arm.table.standing[origin].last[:3] + np.array([miss_mm / SQUARE_MM, 0, 0])
    for position, closed in ((pick, True), (arm.table.compute_centre(target), False)):
        arm.move_to(arm.to_arm(position + GRIP_OFFSET))
        arm.grip(closed)
    arm.move_to(arm.to_arm(arm.park))


def play_moves(*moves):
    position = chess.Board()
    for move in moves:
        position.push_uci(move)
    return position


def test_arm_parks_outside_frame(robot_setup):
    setup, park = robot_setup
    assert not setup.viewpoint.sees_any(setup.robot.compute_surface_points(Gripper(tuple(park))))


def test_arm_grips_only_within_grip_radius(world, arm):
    transfer_piece(arm, chess.E2, chess.E4, miss_mm=16)
    assert world.table.matches_layout(START_LAYOUT)
    transfer_piece(arm, chess.E2, chess.E4, miss_mm=5)
    assert world.record.frames[-1].placement == play_moves("e2e4").board_fen()
    assert [grip.error_mm for grip in world.record.grips] == [16, 5]
    assert any(frame.obstructed for frame in world.record.frames)
    assert not world.record.frames[-1].obstructed


def test_arm_records_collision(world, arm):
    transfer_piece(arm, chess.E2, chess.D2)
    assert COLLISION in dict(world.record.incidents).values()


@pytest.mark.parametrize("target", [chess.E3, chess.E4])
@pytest.mark.parametrize("kind", FAULT_KINDS)
def test_person_repairs_each_fault(world, arm, kind, target):
    expected = play_moves(chess.Move(chess.E2, target).uci())
    transfer_piece(arm, chess.E2, target, kind)
    assert world.record.frames[-1][1:3] != (expected.board_fen(), ())
    Person(world, chess.WHITE).arrange_pieces(expected.piece_map())
    assert world.record.frames[-1][1:3] == (expected.board_fen(), ())


def test_person_plays_random_game(world):
    position = chess.Board()
    person = Person(world, chess.WHITE)
    while position.ply() < 80 and not position.is_game_over():
        position.push(choose_weak_move(position, world.rng))
        person.arrange_pieces(position.piece_map())
        assert world.record.frames[-1].placement == position.board_fen()


def test_rig_plays_game_with_faults_through_real_programs(tmp_path):
    flags = ["--games", "1", "--max-plies", "8", "--fault-share", "0.5", "--seed", "1"]
    status = main([*flags, "--keep", str(tmp_path / "run")])
    result = json.loads((tmp_path / "run" / "score.json").read_text())
    assert (status, result["missed_goals"]) == (0, [])
    assert sum(result["faults_reported"].values()) >= 2
    assert result["workspace"]["lapse_after_kill_ms"]["count"] == 1
    (game,) = json.loads((tmp_path / "run" / "sitting-1" / "truth.json").read_text())["games"]
    assert len(play_moves(*game["moves"]).piece_map()) < len(START_LAYOUT), "the game had no capture"
