"""Tests of the library against `boardwatch simulate`."""

import os
import random
import signal

import chess
import pytest
from boardwatch_client import ArmRobot, BoardwatchError, CommandError, GantryRobot, MoveFailedError
from boardwatch_client.virtual import VirtualArm, VirtualGantry

# White can capture en passant, promote and castle, and then give stalemate.
SPECIAL_FEN = "7k/1P5p/8/3pP3/8/8/5PPP/4K1NR w K d6 0 1"
CAPTURE_FEN = "4k3/7p/8/3p4/4P3/8/8/4K3 w - - 0 1"
CAPTURED_PLACEMENT = "4k3/7p/8/3P4/8/8/8/4K3"
CAPTURE = chess.Move.from_uci("e4d5")


class CrashError(Exception):
    pass


class CountingArm(VirtualArm):
    """Counts its calls, and raises CrashError instead of making call number `crash_index`."""

    def __init__(self, board, crash_index=None):
        super().__init__(board, action_seconds=0)
        self.crash_index = crash_index
        self.call_count = 0

    def count_call(self):
        if self.call_count == self.crash_index:
            raise CrashError
        self.call_count += 1

    def move_to(self, x, y, z):
        self.count_call()
        super().move_to(x, y, z)

    def grip(self, closed):
        self.count_call()
        super().grip(closed)


def create_arm_robot(board, crash_index=None, **options):
    return ArmRobot(board, CountingArm(board, crash_index), VirtualArm.PARK, **options)


def create_gantry_robot(board):
    return GantryRobot(board, VirtualGantry(board, action_seconds=0))


def create_script(*moves):
    remaining = iter(moves)
    return lambda game: game.parse_san(next(remaining))


@pytest.mark.parametrize("create_robot", [create_arm_robot, create_gantry_robot])
def test_robot_plays_special_moves_to_the_end_of_a_game(simulation, run_in_background, create_robot):
    robot = create_robot(simulation.start("--fen", SPECIAL_FEN))
    moves = ["exd6", "h6", "Nf3", "Kh7", "O-O", "Kh8", "Nh4", "Kh7", "b8=Q", "h5", "Qf8"]
    expected = chess.Board(SPECIAL_FEN)
    for move in moves:
        expected.push_san(move)
    wait_for_end = run_in_background(robot.play_game, create_script(*moves[::2]), [chess.WHITE])
    for ply in range(1, len(moves), 2):
        simulation.wait_for_ply(ply)
        simulation.wait_until(lambda: simulation.reports[-1] == "waiting: Black is to move")
        simulation.act("move", move=moves[ply])
    assert simulation.wait_for_ply(len(moves)).placement == expected.board_fen()
    wait_for_end()
    state = simulation.act("get_state")
    assert (state["placement"], state["off_board"], state["collisions"]) == (expected.board_fen(), "Ppq", 0)


@pytest.mark.parametrize("create_robot", [create_arm_robot, create_gantry_robot])
def test_robot_repairs_faults_and_resets_the_board(simulation, run_in_background, create_robot):
    robot = create_robot(simulation.start())
    first_game = simulation.board.state.position.game
    simulation.act("inject", fault="miss")
    simulation.act("inject", fault="drop")
    # The dropped pawn lands on e3, which is another legal move.
    moves = ["e4", "f6", "d4", "g5", "Qh5#"]
    run_in_background(robot.play_game, create_script(*moves), chess.COLORS)()
    assert simulation.board.state.position.fen.startswith("rnbqkbnr/ppppp2p/5p2/6pQ/3PP3/8/PPP2PPP/RNB1KBNR b")
    assert any("attempt 1 of 3" in report and "e2 unmoved" in report for report in simulation.reports)
    assert any("attempt 2 of 3" in report and "e3 unexpected" in report for report in simulation.reports)

    assert run_in_background(robot.arrange_board)()
    assert simulation.wait_for_ply(0).game != first_game
    state = simulation.act("get_state")
    assert (state["placement"], state["collisions"]) == (chess.STARTING_BOARD_FEN, 0)


def test_retries_are_bounded_and_then_a_person_is_asked(simulation, run_in_background):
    robot = create_arm_robot(simulation.start("--miss-rate", "1"), max_attempts=2)
    with pytest.raises(MoveFailedError, match="attempt 2 of 2") as failure:
        run_in_background(robot.play_move, simulation.wait_for_ply(0), chess.Move.from_uci("e2e4"))()
    calls_per_attempt = 9
    assert robot.arm.call_count == 2 * calls_per_attempt
    wait_for_person = run_in_background(robot.wait_for_person, failure.value)
    simulation.wait_for_report("complete it by hand")
    simulation.act("move", move="e4")
    wait_for_person()
    assert robot.journal.task is None
    assert robot.arm.call_count == 2 * calls_per_attempt


# A capture is 17 calls. These are before the first grip, while each piece is carried or released, and before parking.
@pytest.mark.parametrize("crash_index", [2, 4, 6, 9, 13, 16])
def test_arm_resumes_after_a_crash_in_mid_move(simulation, run_in_background, crash_index):
    board = simulation.start("--fen", CAPTURE_FEN)
    with pytest.raises(CrashError):
        run_in_background(create_arm_robot(board, crash_index).play_move, simulation.wait_for_ply(0), CAPTURE)()
    run_in_background(create_arm_robot(board).resume)()
    assert simulation.wait_for_ply(1).placement == CAPTURED_PLACEMENT
    state = simulation.act("get_state")
    assert (state["off_board"], state["held"], state["parked"], state["collisions"]) == ("Qpq", "", True, 0)
    assert create_arm_robot(board).journal.task is None


def test_resume_waits_while_the_destination_is_occupied(simulation, run_in_background):
    board = simulation.start("--fen", CAPTURE_FEN)
    with pytest.raises(CrashError):
        run_in_background(create_arm_robot(board, 12).play_move, simulation.wait_for_ply(0), CAPTURE)()
    simulation.act("put", square="d5", piece="n")
    wait_for_resume = run_in_background(create_arm_robot(board).resume)
    simulation.wait_for_report("d5, which is occupied")
    simulation.act("put", square="d5")
    wait_for_resume()
    assert simulation.wait_for_ply(1).placement == CAPTURED_PLACEMENT
    assert simulation.act("get_state")["collisions"] == 0


def test_resume_does_not_undo_moves_that_people_made_meanwhile(simulation, run_in_background):
    board = simulation.start("--fen", CAPTURE_FEN)
    with pytest.raises(CrashError):
        run_in_background(create_arm_robot(board, 0).play_move, simulation.wait_for_ply(0), CAPTURE)()
    for ply, move in enumerate(["e5", "h6"], start=1):
        simulation.act("move", move=move)
        position = simulation.wait_for_ply(ply)
    run_in_background(create_arm_robot(board).resume)()
    simulation.wait_for_report("abandoned exd5")
    assert simulation.act("get_state")["placement"] == position.placement


def test_robot_does_not_start_without_a_lease(simulation, run_in_background):
    robot = create_arm_robot(simulation.start())
    position = simulation.wait_for_ply(0)
    # An empty gripper over the board stands in for a hand that stays there.
    simulation.act("pick", point={"x": 470, "y": 320})
    simulation.wait_until(lambda: simulation.board.state.workspace_reason)
    wait_for_move = run_in_background(robot.play_move, position, chess.Move.from_uci("e2e4"))
    simulation.wait_for_report("waiting: something is over the board")
    assert robot.arm.call_count == 0
    simulation.act("park")
    assert wait_for_move()


def test_lease_expires_when_the_daemon_stalls(simulation):
    board = simulation.start()
    simulation.wait_for_ply(0)
    simulation.daemon.send_signal(signal.SIGSTOP)
    simulation.wait_until(lambda: board.state.explain_not_clear())
    assert board.state.is_online


def test_robot_reports_each_missing_precondition(simulation, run_in_background):
    robot = create_arm_robot(simulation.board)
    promotion = create_script("a8=R")
    wait_for_end = run_in_background(robot.play_game, promotion, [chess.WHITE])
    simulation.wait_for_report("is unreachable")
    board = simulation.start("--uncalibrated", "--fen", "8/P6p/7k/8/8/8/8/4K3 w - - 0 1")
    simulation.wait_for_report("missing_pieces")
    board.send_command("set_graveyard", slots={"2": "R"})
    simulation.wait_for_report("run boardwatch calibrate")
    assert robot.arm.call_count == 0
    corners = {"a1": (250, 100), "h1": (690, 100), "h8": (690, 540), "a8": (250, 540)}
    points = [{"corner": name, "arm": {"x": x, "y": y, "z": 0}} for name, (x, y) in corners.items()]
    board.send_command("calibrate_arm", points=points)
    simulation.wait_until(lambda: board.state.position.placement == "R7/7p/7k/8/8/8/8/4K3")
    board.send_command("set_result", result="1-0")
    wait_for_end()


def test_commands_survive_the_rate_limit_and_refusals_raise(simulation):
    board = simulation.start()
    burst_size = 100
    for _ in range(burst_size + 20):
        assert simulation.act("get_state")["parked"]
    with pytest.raises(CommandError) as refusal:
        board.send_command("undo", game="another")
    assert refusal.value.code == "stale"


def test_bad_arguments_and_a_damaged_journal_are_refused(simulation, tmp_path):
    board = simulation.start()
    with pytest.raises(ValueError, match="e2e5 is illegal"):
        create_arm_robot(board).play_move(board.state.position, chess.Move.from_uci("e2e5"))
    with pytest.raises(ValueError, match="max_attempts"):
        create_arm_robot(board, max_attempts=0)
    journal_path = tmp_path / "journal.json"
    journal_path.write_text('{"version": 1, "task"')
    with pytest.raises(BoardwatchError, match="empty the gripper"):
        create_arm_robot(board, journal_path=journal_path)


@pytest.mark.skipif("BOARDWATCH_CLIENT_SEED" not in os.environ, reason="takes minutes; set BOARDWATCH_CLIENT_SEED")
@pytest.mark.parametrize("create_robot", [create_arm_robot, create_gantry_robot])
def test_robot_plays_a_random_game_with_random_faults(simulation, run_in_background, create_robot):
    seed = os.environ["BOARDWATCH_CLIENT_SEED"]
    robot = create_robot(simulation.start("--miss-rate", "0.07", "--drop-rate", "0.07", "--seed", seed))
    robot.max_attempts = 10
    generator = random.Random(seed)
    game = chess.Board()
    while game.ply() < 80 and not game.is_game_over():
        position = run_in_background(robot.wait_for_turn, chess.COLORS)()
        assert (position.ply, position.placement) == (game.ply(), game.board_fen()), simulation.reports
        move = generator.choice([move for move in game.legal_moves if not move.promotion])
        assert run_in_background(robot.play_move, position, move)(), simulation.reports
        game.push(move)
        assert simulation.act("get_state")["placement"] == game.board_fen(), simulation.reports
    assert any(" failed on " in report for report in simulation.reports), "no fault occurred"
