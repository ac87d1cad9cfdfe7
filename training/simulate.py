"""Renders videos of whole games with moving hands and disturbances, each with its ground truth. It needs ffmpeg."""

import argparse
from collections.abc import Iterable
from pathlib import Path

import chess
import numpy as np
from tqdm import tqdm

from training.simulator.camera import Camera
from training.simulator.game_records import GameRecord, generate_game_records, read_game_records
from training.simulator.recording import TRUTH_FILE, record_game
from training.simulator.scene_factory import SceneFactory, sample_lighting
from training.simulator.script import Script
from training.simulator.script_generator import generate_script
from training.tracer import Tracer, select_device


def simulate_games(args: argparse.Namespace) -> None:
    """Records games until they total `args.plies` plies, skipping those that are already complete."""
    factory = SceneFactory(args.assets, np.random.default_rng(args.seed))
    tracer = Tracer(factory.textures, select_device())
    plies = 0
    with tqdm(total=args.plies, desc="rendering", unit="ply") as progress:
        for index, game in enumerate(select_games(args), start=1):
            directory = args.out / f"game-{index:03}"
            if not (directory / TRUTH_FILE).exists():
                # Each game has its own random numbers, so that skipping one changes no other.
                rng = np.random.default_rng([args.seed, index])
                script = Script(factory.create_setup(rng, args.size), sample_lighting(rng), rng)
                generate_script(script, game, args.mishaps)
                record_game(script, Camera(script.setup, tracer, rng), args.fps, directory)
            plies += len(game.moves)
            progress.update(min(plies, args.plies) - progress.n)
            if plies >= args.plies:
                break


def select_games(args: argparse.Namespace) -> Iterable[GameRecord]:
    """Returns the game of --moves, else games from the assets, else random games."""
    if args.moves:
        return [args.moves]
    rng = np.random.default_rng(args.seed)
    return read_game_records(args.assets / "games.pgn", rng) if args.assets else generate_game_records(rng)


def read_moves_file(path: str) -> GameRecord:
    """Parses the file of UCI moves at `path`, as an argparse type."""
    position = chess.Board()
    try:
        return GameRecord([position.push_uci(word) for word in Path(path).read_text(encoding="utf-8").split()])
    except (OSError, ValueError) as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def parse_size(text: str) -> tuple[int, int]:
    """Parses WIDTHxHEIGHT, as an argparse type."""
    width, height = map(int, text.split("x"))
    if min(width, height) < 16 or width % 2 or height % 2:
        raise argparse.ArgumentTypeError("H.264 needs an even width and height, of 16 or more")
    return width, height


def main(arguments: list[str] | None = None) -> None:
    """Validates `arguments`, by default the command line, and records the games."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="receives a directory for each game; complete ones are skipped")
    parser.add_argument("--assets", type=Path, help="directory of external meshes and games; default: procedural")
    parser.add_argument("--plies", type=int, default=2000, help="whole games are rendered until they total this many")
    parser.add_argument(
        "--moves", type=read_moves_file, metavar="FILE", help="render only this game: a text file of UCI moves"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fps", type=int, default=10)
    parser.add_argument("--size", type=parse_size, default=(512, 416), metavar="WxH")
    parser.add_argument(
        "--mishaps", type=float, default=0.25, help="the fraction of plies with a disturbance, from 0 to 1"
    )
    args = parser.parse_args(arguments)
    if min(args.plies, args.fps) < 1 or args.seed < 0 or not 0 <= args.mishaps <= 1:
        parser.error("--plies and --fps must be positive, --seed not negative, and --mishaps from 0 to 1")
    if args.assets and not (args.assets / "games.pgn").is_file():
        parser.error(f"{args.assets} has no games.pgn")
    simulate_games(args)


if __name__ == "__main__":
    main()
