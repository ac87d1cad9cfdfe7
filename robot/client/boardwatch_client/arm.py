"""A robot that lifts pieces with a gripper."""

import math
from itertools import batched
from pathlib import Path
from typing import Protocol

from boardwatch_client.board import Board
from boardwatch_client.errors import BoardwatchError
from boardwatch_client.journal import ArmPose
from boardwatch_client.messages import Plan, Point, Step
from boardwatch_client.robot import Robot
from boardwatch_client.state import BoardState

# A point is free if no piece's base is centred within this distance, in squares.
_FREE_RADIUS_SQUARES = 0.7


class Arm(Protocol):
    """The hardware of an arm, whose frame has +z up. Each method blocks until the motion has ended, or raises."""

    def move_to(self, x: float, y: float, z: float) -> None:
        """Moves the fingertips in a straight line to a point in the arm's frame, in millimetres."""

    def grip(self, closed: bool) -> None:
        """Closes or opens the gripper."""


def _get_arm_point(step: Step) -> Point:
    if step.location.arm is None:
        raise BoardwatchError(f"the step at {step.location} has no coordinates in the arm's frame")
    return step.location.arm


class ArmRobot(Robot):
    """Drives `arm`. It waits at `park`, which must be out of view and no lower than it carries pieces."""

    def __init__(
        self, board: Board, arm: Arm, park: Point, *, max_attempts: int = 3, journal_path: Path | None = None
    ) -> None:
        super().__init__(board, driver=arm, max_attempts=max_attempts, journal_path=journal_path)
        self.arm = arm
        self.park = Point(*park)

    def execute_plan(self, plan: Plan) -> None:
        """Picks and places each piece of `plan`, and parks."""
        for source, destination in batched([_get_arm_point(step) for step in plan.steps], 2, strict=True):
            self._pick_piece(source, destination, plan.lift_mm)
            self._place_piece(destination, plan.lift_mm)
        self._park_arm()

    def recover_hardware(self) -> None:
        """Withdraws the arm, and then under a new lease delivers the piece that it was carrying.

        The withdrawal has no lease, because the arm itself obstructs the workspace.
        """
        pose = self.journal.arm_pose
        if pose is None:
            return
        if pose.destination is None:
            # The piece, if there is one, stands on the board between the fingers.
            self.arm.grip(closed=False)
        self.board.wait_until_resolved(_explain_unknown_workspace)
        if self.board.state.explain_not_clear():
            self.arm.move_to(*pose.hover_point)
        self.arm.move_to(*self.park)
        if destination := pose.destination:
            self.board.wait_until_resolved(lambda state: _explain_occupied(state, destination))
            self._place_piece(destination, pose.lift_mm)
            self.arm.move_to(*self.park)
        self.journal.set_arm_pose(None)

    def _pick_piece(self, source: Point, destination: Point, lift_mm: float) -> None:
        hover_point = source.raise_by(lift_mm)
        if self.journal.arm_pose is None:
            self.journal.set_arm_pose(ArmPose(hover_point, None, lift_mm))
        self.arm.move_to(*hover_point)
        self.journal.set_arm_pose(ArmPose(hover_point, None, lift_mm))
        self.arm.move_to(*source)
        self.arm.grip(closed=True)
        self.journal.set_arm_pose(ArmPose(hover_point, destination, lift_mm))
        self.arm.move_to(*hover_point)

    def _place_piece(self, destination: Point, lift_mm: float) -> None:
        hover_point = destination.raise_by(lift_mm)
        self.arm.move_to(*hover_point)
        self.journal.set_arm_pose(ArmPose(hover_point, destination, lift_mm))
        self.arm.move_to(*destination)
        self.journal.set_arm_pose(ArmPose(hover_point, None, lift_mm))
        self.arm.grip(closed=False)
        self.arm.move_to(*hover_point)

    def _park_arm(self) -> None:
        self.arm.move_to(*self.park)
        self.journal.set_arm_pose(None)


def _explain_unknown_workspace(state: BoardState) -> str | None:
    """Returns a reason unless the camera shows the workspace to be clear, or obstructed."""
    return None if state.workspace_reason == "obstructed" else state.explain_not_clear()


def _explain_occupied(state: BoardState, destination: Point) -> str | None:
    if reason := state.explain_not_clear():
        return reason
    if state.pieces is None:
        return "the pieces have not been measured"
    for location in state.pieces.locations:
        if location.arm is None:
            return "the robot has no valid calibration; run boardwatch calibrate"
        if math.dist(location.arm[:2], destination[:2]) < _FREE_RADIUS_SQUARES * state.pieces.square_mm:
            return f"the gripper holds a piece for {location}, which is occupied; remove the piece from that square"
    return None
