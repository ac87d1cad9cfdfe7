"""Makes the moves of boardwatch's own opponent, an engine or a Lichess player, on the virtual board.

For hardware, replace VirtualArm and its park point with your own.
"""

import argparse
from contextlib import suppress

from boardwatch_client import ArmRobot, Board
from boardwatch_client.virtual import VirtualArm

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--port", type=int, default=1883, help="the MQTT broker's port")

with Board("robot", port=parser.parse_args().port) as board, suppress(KeyboardInterrupt):
    ArmRobot(board, VirtualArm(board), VirtualArm.PARK).follow_opponent()
