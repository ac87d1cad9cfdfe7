"""The task in progress, persisted so that a controller can resume it after a restart."""

import json
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from urllib.parse import quote

import chess

from boardwatch_client.errors import BoardwatchError
from boardwatch_client.messages import Json, Point, Position

_VERSION = 1


@dataclass(frozen=True)
class Task:
    """A placement to reach from one position of a game. `move` is in UCI notation, or None for an arrangement."""

    game: str
    ply: int
    origin_fen: str
    target_placement: str
    move: str | None = None

    def describe(self) -> str:
        """Returns the move in SAN, or a noun phrase for the arrangement."""
        if self.move:
            return chess.Board(self.origin_fen).san(chess.Move.from_uci(self.move))
        return "the start position" if self.target_placement == chess.STARTING_BOARD_FEN else self.target_placement

    def is_recorded(self, position: Position) -> bool:
        """Reports whether `position` is the result of the task's move."""
        return (position.game, position.ply, position.placement) == (self.game, self.ply + 1, self.target_placement)

    def is_recorded_as_queen(self, position: Position) -> bool:
        """Reports whether the task is an underpromotion, and `position` follows from a promotion to a queen instead."""
        move = chess.Move.from_uci(self.move) if self.move else None
        if move is None or move.promotion in (None, chess.QUEEN):
            return False
        game = chess.Board(self.origin_fen)
        game.push(chess.Move(move.from_square, move.to_square, chess.QUEEN))
        return replace(self, target_placement=game.board_fen()).is_recorded(position)

    def is_superseded(self, position: Position, has_robot_moved: bool) -> bool:
        """Reports whether people have changed the game, so that reaching the target would undo their work."""
        if position.game != self.game:
            return True
        if self.move is None:
            return False
        if position.ply == self.ply + 1:
            # The robot's error may have been tracked as another legal move, which its repair takes back.
            return not has_robot_moved
        return (position.ply, position.fen) != (self.ply, self.origin_fen)


@dataclass(frozen=True)
class ArmPose:
    """What is needed to withdraw an arm whose motion was interrupted."""

    # The arm is at this point, straight below it, or travelling at its height.
    hover_point: Point
    # Where the piece in the gripper must be placed, or None if the gripper may be opened.
    destination: Point | None
    lift_mm: float


class Journal:
    """Holds the task for which the robot has started to move. Each change is written to `path` atomically."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.task: Task | None = None
        self.arm_pose: ArmPose | None = None
        try:
            self._load_entry(json.loads(path.read_text(encoding="utf-8")))
        except FileNotFoundError:
            pass
        except (ValueError, KeyError, TypeError) as error:
            raise BoardwatchError(
                f"cannot read the journal {path} ({error!r}); empty the gripper, park the robot, and delete the file"
            ) from error

    def _load_entry(self, entry: Json) -> None:
        if entry["version"] != _VERSION:
            raise ValueError(f"version is {entry['version']}, expected {_VERSION}")
        self.task = Task(**entry["task"]) if entry["task"] else None
        if pose := entry["arm_pose"]:
            destination = Point(*pose["destination"]) if pose["destination"] else None
            self.arm_pose = ArmPose(Point(*pose["hover_point"]), destination, pose["lift_mm"])

    def set_task(self, task: Task | None) -> None:
        """Persists `task`. None means that no task is in progress."""
        if task != self.task:
            self.task = task
            self._write_entry()

    def set_arm_pose(self, pose: ArmPose | None) -> None:
        """Persists `pose`. None means that the arm is parked with an empty gripper."""
        self.arm_pose = pose
        self._write_entry()

    def _write_entry(self) -> None:
        entry = {
            "version": _VERSION,
            "task": self.task and asdict(self.task),
            "arm_pose": self.arm_pose and asdict(self.arm_pose),
        }
        self.path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path = self.path.with_name(self.path.name + ".tmp")
        with temporary_path.open("w", encoding="utf-8") as file:
            json.dump(entry, file)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(self.path)
        directory = os.open(self.path.parent, os.O_RDONLY)
        try:
            os.fsync(directory)
        finally:
            os.close(directory)


def get_default_journal_path(*name_parts: str) -> Path:
    """Returns a path in the user's state directory that is unique to `name_parts`."""
    state_home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    return state_home / "boardwatch-client" / (quote(",".join(name_parts), safe=",") + ".json")
