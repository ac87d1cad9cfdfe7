"""A command line for a controller that plays a UCI engine's moves."""

import argparse
import os
import shutil
import ssl
import sys
from contextlib import suppress

import chess
import chess.engine

from boardwatch_client.board import Board
from boardwatch_client.errors import BoardwatchError, MoveFailedError
from boardwatch_client.robot import Robot

_SIDES = {"white": [chess.WHITE], "black": [chess.BLACK], "both": chess.COLORS}
# Debian installs Stockfish outside the default PATH of root and of services.
_DEFAULT_ENGINE = shutil.which("stockfish") or "/usr/games/stockfish"


def create_parser(description: str | None) -> argparse.ArgumentParser:
    """Returns a parser with the options of `open_board` and `play_with_engine`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--host", default="127.0.0.1", help="the MQTT broker")
    parser.add_argument("--port", type=int, default=1883)
    parser.add_argument("--username", help="for the broker; the password is read from BOARDWATCH_MQTT_PASSWORD")
    parser.add_argument("--tls", action="store_true", help="verify the broker with the system's certificates")
    parser.add_argument("--board", default="robot", help="the board's id")
    parser.add_argument("--side", choices=_SIDES, default="black", help="the robot's side")
    parser.add_argument("--skill", type=int, nargs="+", default=[5], help="0 to 20; a second number is Black's")
    parser.add_argument("--depth", type=int, default=12, help="the engine's search depth in plies")
    parser.add_argument("--engine", default=_DEFAULT_ENGINE, help="the path of a UCI engine")
    return parser


def open_board(arguments: argparse.Namespace) -> Board:
    """Connects to the board that `arguments` select."""
    return Board(
        arguments.board,
        arguments.host,
        arguments.port,
        username=arguments.username,
        password=os.environ.get("BOARDWATCH_MQTT_PASSWORD"),
        tls=ssl.create_default_context() if arguments.tls else None,
    )


def play_with_engine(robot: Robot, arguments: argparse.Namespace) -> None:
    """Plays game after game until interrupted, and exits the process on an error.

    A robot that plays both sides also sets the pieces up after each game.
    """
    try:
        engine = chess.engine.SimpleEngine.popen_uci(arguments.engine, setpgrp=True)
    except (OSError, chess.engine.EngineError) as error:
        sys.exit(f"cannot start the engine {arguments.engine} ({error}); install stockfish, or set --engine")

    def choose_move(game: chess.Board) -> chess.Move:
        # Queens are the only default spares.
        moves = [move for move in game.legal_moves if move.promotion in (None, chess.QUEEN)]
        skill = arguments.skill[0 if game.turn == chess.WHITE else -1]
        options = {"Skill Level": skill} if "Skill Level" in engine.options else {}
        result = engine.play(game, chess.engine.Limit(depth=arguments.depth), root_moves=moves, options=options)
        return result.move or moves[0]

    with engine, suppress(KeyboardInterrupt):
        try:
            while True:
                robot.play_game(choose_move, _SIDES[arguments.side])
                if arguments.side == "both":
                    _reset_board(robot)
                robot.wait_for_game()
        except BoardwatchError as error:
            sys.exit(str(error))


def _reset_board(robot: Robot) -> None:
    try:
        robot.arrange_board()
    except MoveFailedError as error:
        robot.wait_for_person(error)
