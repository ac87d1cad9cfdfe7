"""A robot that slides pieces with a magnet below the board."""

from contextlib import suppress
from pathlib import Path
from typing import Protocol

from boardwatch_client.board import Board
from boardwatch_client.messages import Plan
from boardwatch_client.robot import Robot


class Gantry(Protocol):
    """The hardware of a magnet gantry. Each method blocks until the motion has ended, or raises."""

    def move_to(self, x: float, y: float) -> None:
        """Moves the magnet in a straight line to a point in the gantry's frame, in millimetres."""

    def set_magnet(self, on: bool) -> None:
        """Engages or releases the magnet."""


class GantryRobot(Robot):
    """Drives `gantry` along sliding paths."""

    slides = True

    def __init__(
        self, board: Board, gantry: Gantry, *, max_attempts: int = 3, journal_path: Path | None = None
    ) -> None:
        super().__init__(board, driver=gantry, max_attempts=max_attempts, journal_path=journal_path)
        self.gantry = gantry

    def execute_plan(self, plan: Plan) -> None:
        """Slides each piece of `plan`. The magnet is released even if a motion raises."""
        for path in plan.paths:
            start, *waypoints = path.waypoints
            self.gantry.move_to(start.x, start.y)
            self.gantry.set_magnet(on=True)
            try:
                for waypoint in waypoints:
                    self.gantry.move_to(waypoint.x, waypoint.y)
            except BaseException:
                # A second failure must not hide the cause of the first.
                with suppress(Exception):
                    self.gantry.set_magnet(on=False)
                raise
            self.gantry.set_magnet(on=False)

    def recover_hardware(self) -> None:
        """Releases the magnet. The next plan starts from wherever that leaves the piece."""
        self.gantry.set_magnet(on=False)
