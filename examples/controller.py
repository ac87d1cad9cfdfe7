"""Plays Stockfish's moves with a robot arm. Fill in move_to and grip, or pass --virtual for boardwatch simulate."""

from boardwatch_client import Arm, ArmRobot, Point, cli
from boardwatch_client.virtual import VirtualArm


class MyArm:
    """Prints each motion. Replace the two bodies with calls to your arm's driver."""

    def move_to(self, x: float, y: float, z: float) -> None:
        """Moves the fingertips to a point in the arm's own frame, in millimetres, and returns once they are there."""
        print(f"move to {x:.1f} {y:.1f} {z:.1f}")

    def grip(self, closed: bool) -> None:
        """Closes or opens the fingers, and returns once they have stopped."""
        print("close" if closed else "open")


def main(arm: Arm) -> None:
    """Plays the side that the command line selects with `arm`, until interrupted."""
    parser = cli.create_parser(__doc__)
    hardware = parser.add_mutually_exclusive_group(required=True)
    hardware.add_argument("--park", type=float, nargs=3, metavar=("X", "Y", "Z"), help="out of view, in mm")
    hardware.add_argument("--virtual", action="store_true", help="drive the arm of boardwatch simulate")
    arguments = parser.parse_args()
    with cli.open_board(arguments) as board:
        if arguments.virtual:
            robot = ArmRobot(board, VirtualArm(board), VirtualArm.PARK)
        else:
            robot = ArmRobot(board, arm, Point(*arguments.park))
        cli.play_with_engine(robot, arguments)


if __name__ == "__main__":
    main(MyArm())
