"""Plays Stockfish's moves with a magnet gantry that runs GRBL 1.1. The coolant output (M8, M9) switches the magnet."""

import sys
import time

import serial
from boardwatch_client import GantryRobot, cli

BAUD_RATE = 115_200
SOFT_RESET = b"\x18"
# Opening the port restarts an Arduino, which ignores input meanwhile.
BOOT_SECONDS = 2
STARTUP_TIMEOUT_SECONDS = 10
# GRBL is silent during a motion and during homing.
MOTION_TIMEOUT_SECONDS = 120


class GrblError(Exception):
    """GRBL rejected a line, raised an alarm, restarted or stopped answering."""


class GrblGantry:
    """Implements Gantry in machine coordinates, which homing makes the same after every restart."""

    def __init__(self, port: serial.Serial, feed_mm_per_minute: float) -> None:
        self.port = port
        self.feed_mm_per_minute = feed_mm_per_minute
        self.is_magnet_on = False
        time.sleep(BOOT_SECONDS)
        # A reset also switches the magnet off, so homing drags no piece.
        port.timeout = STARTUP_TIMEOUT_SECONDS
        port.reset_input_buffer()
        port.write(SOFT_RESET)
        while not self.read_line("the reset").startswith("Grbl"):
            pass
        port.timeout = MOTION_TIMEOUT_SECONDS
        self.send_line("$H")
        self.send_line("G21 G90 G94")  # millimetres, absolute coordinates, feed per minute

    def move_to(self, x: float, y: float) -> None:
        """Slides at the feed rate, or with the magnet off travels at full speed."""
        motion = f"G1 F{self.feed_mm_per_minute:.0f}" if self.is_magnet_on else "G0"
        self.send_line(f"G53 {motion} X{x:.2f} Y{y:.2f}")
        self.send_line("G4 P0.01")  # "ok" means only queued, but a dwell is answered after all motion.

    def set_magnet(self, on: bool) -> None:
        """Switches the magnet, and allows 0.2 s for its field to change."""
        self.is_magnet_on = on
        self.send_line("M8" if on else "M9")
        self.send_line("G4 P0.2")

    def send_line(self, line: str) -> None:
        """Sends one line and waits for its "ok", skipping push messages."""
        self.port.write(line.encode() + b"\n")
        while (response := self.read_line(line)) != "ok":
            if response.startswith(("error:", "ALARM:", "Grbl")):
                self.port.write(SOFT_RESET)  # After a limit alarm, GRBL answers nothing until it is reset.
                raise GrblError(f"GRBL answered {line!r} with {response!r}")

    def read_line(self, request: str) -> str:
        """Returns the next line from GRBL. `request` names what it should answer."""
        response = self.port.readline()
        if not response.endswith(b"\n"):
            raise GrblError(f"GRBL did not answer {request!r} within {self.port.timeout} s")
        return response.decode(errors="replace").strip()


def main() -> None:
    """Homes the gantry, and plays the side that the command line selects, until interrupted."""
    parser = cli.create_parser(__doc__)
    parser.add_argument("--serial", required=True, metavar="DEVICE", help="such as /dev/ttyUSB0")
    parser.add_argument("--feed", type=float, default=3000, help="the sliding speed in mm/min")
    arguments = parser.parse_args()
    try:
        with serial.Serial(arguments.serial, BAUD_RATE, exclusive=True) as port, cli.open_board(arguments) as board:
            try:
                cli.play_with_engine(GantryRobot(board, GrblGantry(port, arguments.feed)), arguments)
            finally:
                port.write(SOFT_RESET)  # stops any motion, and switches the magnet off even in an alarm
    except (GrblError, serial.SerialException) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
