"""Tests of the programs in examples/, with Stockfish, against `boardwatch simulate`."""

import re

import chess
from boardwatch_client.virtual import VirtualGantry
from grbl_stand_in import GrblStandIn

# Black's only good move is the mate Qh4.
MATE_IN_ONE_MOVES = ["f3", "e5", "g4"]
MATED_PLACEMENT = "rnb1kbnr/pppp1ppp/8/4p3/6Pq/5P2/PPPPP2P/RNBQKBNR"


def start_before_mate(simulation):
    simulation.start()
    for ply, move in enumerate(MATE_IN_ONE_MOVES, start=1):
        simulation.act("move", move=move)
        simulation.wait_for_ply(ply)


def test_controller_survives_a_kill_finishes_the_game_and_resets_the_board(simulation):
    start_before_mate(simulation)
    first_game = simulation.board.state.position.game
    flags = ["--virtual", "--side", "both", "--skill", "20", "--depth", "1"]
    controller = simulation.start_example("controller", *flags)
    simulation.wait_until(lambda: simulation.board.state.workspace_reason == "obstructed")
    controller.kill()
    controller.wait()
    simulation.start_example("controller", *flags)
    simulation.wait_until(lambda: simulation.board.state.position.game != first_game)
    assert "playing Qh4#" in simulation.read_log("controller")
    assert "setting up the start position" in simulation.read_log("controller")
    assert simulation.act("get_state")["collisions"] == 0


def test_person_follows_instructions_with_no_calibration(simulation):
    simulation.start("--uncalibrated")
    person = simulation.start_example("person", "--side", "white", "--depth", "1")
    pattern = re.compile(r"Move the white \w+ from (\w\d) to (\w\d)\.\nThen")
    instruction = simulation.wait_until(lambda: pattern.search(simulation.read_log("person")))
    move = instruction[1] + instruction[2]
    simulation.act("move", move=move)
    person.stdin.write(b"\n")
    person.stdin.flush()
    simulation.wait_until(lambda: "waiting: Black is to move" in simulation.read_log("person"))
    expected = chess.Board()
    expected.push_uci(move)
    assert simulation.wait_for_ply(1).placement == expected.board_fen()
    assert "failed" not in simulation.read_log("person")


def test_grbl_gantry_stops_on_an_alarm_and_completes_the_move_after_a_restart(simulation):
    start_before_mate(simulation)
    with GrblStandIn(VirtualGantry(simulation.board, action_seconds=0)) as grbl:
        flags = ["--serial", grbl.device_path, "--skill", "20", "--depth", "1"]
        grbl.raises_alarm = True
        failed = simulation.start_example("grbl_gantry", *flags)
        simulation.wait_until(lambda: failed.poll() is not None and not grbl.is_magnet_on)
        assert failed.returncode == 1
        assert "ALARM:2" in simulation.read_log("grbl_gantry")
        assert "Traceback" not in simulation.read_log("grbl_gantry")

        simulation.start_example("grbl_gantry", *flags)
        assert simulation.wait_for_ply(4).placement == MATED_PLACEMENT
        assert "resuming Qh4#" in simulation.read_log("grbl_gantry")
        assert simulation.act("get_state")["collisions"] == 0


def test_autonomous_controller_makes_the_moves_of_the_daemons_engine(simulation):
    board = simulation.start()
    simulation.start_example("autonomous")
    simulation.wait_until(lambda: "no game against an opponent" in simulation.read_log("autonomous"))
    board.send_command("start_opponent", colour="white", strength=1, from_board=True)
    for ply, move in [(2, "Nf3"), (4, "Ng1")]:
        simulation.act("move", move=move)
        position = simulation.wait_for_ply(ply)
        simulation.wait_until(lambda: board.state.opponent.state == "player_turn")
        assert simulation.act("get_state")["placement"] == position.placement
