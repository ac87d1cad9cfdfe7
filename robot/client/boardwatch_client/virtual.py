"""An arm and a gantry that move the pieces of `boardwatch simulate`. A board with a camera refuses them."""

import time

from boardwatch_client.board import Board
from boardwatch_client.messages import Json, Point

# Long enough for the page to show each action.
_DEFAULT_ACTION_SECONDS = 0.3


def send_action(board: Board, action: str, **fields: object) -> Json:
    """Sends a `simulate` command, and returns the true state of the virtual board."""
    return board.send_command("simulate", action=action, **fields).payload["simulation"]


class VirtualArm:
    """Implements `Arm`. Each pick and place takes `action_seconds`."""

    PARK = Point(470, 800, 250)

    def __init__(self, board: Board, action_seconds: float = _DEFAULT_ACTION_SECONDS) -> None:
        self._board = board
        self._action_seconds = action_seconds
        # None until the first motion. The virtual gripper is then where an earlier process left it.
        self._point: Point | None = None

    def move_to(self, x: float, y: float, z: float) -> None:
        """Records the point, and leaves the camera's view if it is PARK."""
        self._point = Point(x, y, z)
        if self._point == self.PARK:
            send_action(self._board, "park")

    def grip(self, closed: bool) -> None:
        """Picks or places a piece at the current point."""
        fields = {"point": self._point._asdict()} if self._point else {}
        send_action(self._board, "pick" if closed else "place", **fields)
        time.sleep(self._action_seconds)


class VirtualGantry:
    """Implements `Gantry`. A slide happens when the magnet is released, and takes `action_seconds`."""

    def __init__(self, board: Board, action_seconds: float = _DEFAULT_ACTION_SECONDS) -> None:
        self._board = board
        self._action_seconds = action_seconds
        self._is_magnet_on = False
        # The current point, preceded by the others since the magnet was engaged.
        self._path = [{"x": 0.0, "y": 0.0}]

    def move_to(self, x: float, y: float) -> None:
        """Records the point."""
        if not self._is_magnet_on:
            self._path.clear()
        self._path.append({"x": x, "y": y})

    def set_magnet(self, on: bool) -> None:
        """Starts or completes a slide."""
        self._is_magnet_on = on
        if not on and len(self._path) > 1:
            path = self._path
            self._path = path[-1:]
            send_action(self._board, "slide", path=path)
            time.sleep(self._action_seconds)
