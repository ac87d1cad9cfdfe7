"""Plays whole games through Mosquitto, boardwatch and the example controller, with a simulated camera and arm,
and scores them. The exit status is 1 if a goal is missed."""

import argparse
import json
import signal
import sys
import tempfile
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

import chess
import numpy as np

from training.rig.arm import Arm
from training.rig.faults import FAULT_KINDS, FaultSchedule
from training.rig.listener import Listener
from training.rig.person import Person
from training.rig.record import Game, Json, Record
from training.rig.robot_setup import create_robot_setup
from training.rig.score import compute_score, format_summary
from training.rig.session import Session
from training.rig.stream import Stream
from training.rig.subprocesses import ROOT, Subprocesses
from training.rig.world import World
from training.simulate import parse_size
from training.simulator.camera import Camera
from training.simulator.scene_factory import SceneFactory
from training.tracer import Tracer, select_device

# The opponent and the number of games of each successive session.
SCHEDULES = {"mixed": [("human", 2), ("arm", 1), ("human", 2)], "human": [("human", 2)], "arm": [("arm", 1)]}


class Rig:
    """The command's options, and the resources that all sessions share."""

    def __init__(self, args: argparse.Namespace) -> None:
        rng = np.random.default_rng(args.seed)
        self.args = args
        self.factory = SceneFactory(args.assets, rng)
        self.faults = FaultSchedule(args.fault_share, args.faults, rng)
        self.tracer = Tracer(self.factory.textures, select_device())

    def run(self) -> Json:
        """Runs sessions until `args.games` games have been played, and returns their score."""
        records: list[Record] = []
        schedule = cycle(SCHEDULES[self.args.opponent])
        with tempfile.TemporaryDirectory() as temporary_directory:
            while (remaining := self.args.games - sum(len(record.games) for record in records)) > 0:
                (opponent, games) = next(schedule)
                number = len(records) + 1
                directory = (self.args.keep or Path(temporary_directory)) / f"sitting-{number}"
                directory.mkdir(parents=True)
                records.append(self.run_session(number, opponent, min(games, remaining), directory))
        return compute_score(records)

    def run_session(self, number: int, opponent: str, games: int, directory: Path) -> Record:
        """Plays `games` games with a new setup, broker, daemon and controller, and returns their record."""
        args = self.args
        record = Record()
        rng = np.random.default_rng([self.args.seed, number])
        colour = chess.WHITE if rng.random() < 0.5 else chess.BLACK
        # The arm is opposite the person, or at one side.
        side = int(rng.choice([2 if colour == chess.WHITE else 0, 1, 3], p=[0.6, 0.2, 0.2]))
        setup, park = create_robot_setup(self.factory, rng, args.size, args.elevation, side)
        camera = Camera(setup, self.tracer, rng)
        with ExitStack() as cleanup:
            cleanup.callback(record.write_files, directory)
            stream = Stream(cleanup, directory / "video.avi" if args.keep else None)
            world = World(setup, lambda state: stream.send_frame(camera.render_frame(state)), record, rng)
            subprocesses = Subprocesses(cleanup, directory)
            subprocesses.start_broker()
            listener = Listener(cleanup, subprocesses.port, record)
            subprocesses.start_daemon(args.binary, stream.url)
            session = Session(world, Arm(world, park), Person(world, colour), self.faults, subprocesses, listener)
            session.run(opponent, games, args.max_plies, lambda game: report_game(number, game))
        return record


def report_game(session: int, game: Game) -> None:
    """Prints the outcome of `game` to standard error."""
    outcome = f"stuck {game.stuck}" if game.stuck else game.result
    print(f"sitting {session}, arm against {game.opponent}: {len(game.moves)} plies, {outcome}", file=sys.stderr)


def main(arguments: list[str] | None = None) -> int:
    """Runs the rig with `arguments`, by default the command line, and returns the exit status."""
    parser = argparse.ArgumentParser(prog="python -m training.rig", description=__doc__)
    parser.add_argument("--games", type=int, default=10)
    parser.add_argument("--max-plies", type=int, default=300, help="a game is stopped and scored at this length")
    parser.add_argument("--opponent", choices=SCHEDULES, default="mixed", help="who the arm plays; arm is itself")
    parser.add_argument("--fault-share", type=float, default=0.3, help="of the arm's moves, from 0 to 1")
    parser.add_argument("--faults", nargs="+", choices=FAULT_KINDS, default=FAULT_KINDS, help="the kinds to inject")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--assets", type=Path, help="directory of external meshes; default: procedural")
    parser.add_argument("--size", type=parse_size, default=(640, 512), metavar="WxH")
    parser.add_argument("--elevation", type=float, nargs=2, default=(60, 89), metavar=("LOW", "HIGH"), help="degrees")
    parser.add_argument("--binary", type=Path, default=ROOT / "bin" / "boardwatch")
    parser.add_argument("--json", type=Path, metavar="FILE", help="receives the score")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new directory for logs, messages, truth and video")
    args = parser.parse_args(arguments)
    if min(args.games, args.max_plies) < 1 or args.seed < 0 or not 0 <= args.fault_share <= 1:
        parser.error("--games and --max-plies must be positive, --seed not negative, and --fault-share from 0 to 1")
    if not 30 <= args.elevation[0] <= args.elevation[1] < 90:
        parser.error("--elevation must be a range from 30 to less than 90")
    if not args.binary.is_file():
        parser.error(f"{args.binary} is missing: run make build")
    if args.keep and args.keep.exists():
        parser.error(f"{args.keep} exists already")
    result = Rig(args).run()
    print(format_summary(result))
    for path in filter(None, (args.json, args.keep and args.keep / "score.json")):
        path.write_text(json.dumps(result, indent=1) + "\n", encoding="utf-8")
    return 1 if result["missed_goals"] else 0


if __name__ == "__main__":
    # Raise KeyboardInterrupt on SIGTERM, so that the cleanup stops the subprocesses.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(main())
