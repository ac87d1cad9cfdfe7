"""Tells a person which pieces to move for Stockfish, and verifies the result. It needs no calibration."""

from itertools import batched

import chess
from boardwatch_client import Plan, Robot, cli


class PersonRobot(Robot):
    """A robot whose arm is the person at the terminal."""

    needs_calibration = False
    seconds_per_motion = 600

    def execute_plan(self, plan: Plan) -> None:
        """Prints one instruction for each piece, and waits for Enter."""
        for pick, place in batched(plan.steps, 2, strict=True):
            piece = chess.Piece.from_symbol(pick.location.piece or "")
            name = f"{chess.COLOR_NAMES[piece.color]} {chess.piece_name(piece.piece_type)}"
            print(f"Move the {name} from {pick.location} to {place.location}.")
        input("Then take your hand away, and press Enter.\n")


def main() -> None:
    """Plays the side that the command line selects, until interrupted."""
    arguments = cli.create_parser(__doc__).parse_args()
    with cli.open_board(arguments) as board:
        cli.play_with_engine(PersonRobot(board), arguments)


if __name__ == "__main__":
    main()
