"""Client library for chess robots that are guided by boardwatch.

Implement `Arm` or `Gantry`, wrap it in `ArmRobot` or `GantryRobot`, and call `Robot.play_game`.
"""

from boardwatch_client.arm import Arm, ArmRobot
from boardwatch_client.board import Board
from boardwatch_client.errors import BoardwatchError, CommandError, MoveFailedError, NoReplyError
from boardwatch_client.gantry import Gantry, GantryRobot
from boardwatch_client.messages import Difference, Location, Path, Plan, Point, Position, Reply, Status, Step
from boardwatch_client.robot import MoveChooser, Robot
from boardwatch_client.state import BoardState

__all__ = [
    "Arm",
    "ArmRobot",
    "Board",
    "BoardState",
    "BoardwatchError",
    "CommandError",
    "Difference",
    "Gantry",
    "GantryRobot",
    "Location",
    "MoveChooser",
    "MoveFailedError",
    "NoReplyError",
    "Path",
    "Plan",
    "Point",
    "Position",
    "Reply",
    "Robot",
    "Status",
    "Step",
]
