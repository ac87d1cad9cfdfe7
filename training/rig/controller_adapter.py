"""Runs the example controller with the rig's arm.

The first argument is the descriptor of the connection to the rig, and the rest are the controller's.
"""

import sys
from multiprocessing.connection import Connection

from examples import controller


class RigArm:
    """Implements the client library's Arm with blocking calls to the rig."""

    def __init__(self, rig: Connection) -> None:
        self.rig = rig

    def move_to(self, x: float, y: float, z: float) -> None:
        """Returns once the rig's arm is at the point."""
        self.rig.send(("move_to", (x, y, z)))
        self.rig.recv()

    def grip(self, closed: bool) -> None:
        """Returns once the rig's gripper has closed or opened."""
        self.rig.send(("grip", closed))
        self.rig.recv()


if __name__ == "__main__":
    controller.main(RigArm(Connection(int(sys.argv.pop(1)))))
