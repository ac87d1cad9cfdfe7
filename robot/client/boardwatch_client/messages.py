"""Typed forms of the daemon's payloads. Lengths are in millimetres, and unknown fields are ignored."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import chess

type Json = dict[str, Any]


class Point(NamedTuple):
    """A point in the robot's frame."""

    x: float
    y: float
    z: float

    def raise_by(self, height: float) -> Point:
        """Returns the point that is `height` above this one, with +z up."""
        return Point(self.x, self.y, self.z + height)


def _parse_arm_point(payload: Json) -> Point | None:
    arm = payload.get("arm")
    return Point(arm["x"], arm["y"], arm["z"]) if arm else None


@dataclass(frozen=True)
class Status:
    """The `status` topic. `problems` holds the message of each problem."""

    state: str
    game: str | None
    problems: tuple[str, ...]

    @classmethod
    def from_json(cls, payload: Json) -> Self:
        """Converts a decoded payload."""
        problems = tuple(problem["message"] for problem in payload["problems"])
        return cls(state=payload["state"], game=payload.get("game"), problems=problems)


@dataclass(frozen=True)
class Position:
    """The `position` topic."""

    game: str
    ply: int
    fen: str
    in_sync: bool
    late: bool

    @classmethod
    def from_json(cls, payload: Json) -> Self:
        """Converts a decoded payload. Raises ValueError if its FEN is invalid."""
        chess.Board(payload["fen"])
        return cls(
            game=payload["game"],
            ply=payload["ply"],
            fen=payload["fen"],
            in_sync=payload["in_sync"],
            late=payload["late"],
        )

    @property
    def placement(self) -> str:
        """The first field of `fen`."""
        return self.fen.split()[0]

    def create_board(self) -> chess.Board:
        """Returns a new board at this position, with no move history."""
        return chess.Board(self.fen)


@dataclass(frozen=True)
class Opponent:
    """The `opponent` topic. `move` is in UCI notation, and follows `ply` of `game`."""

    state: str
    game: str | None
    ply: int
    move: str | None
    error: str | None

    @classmethod
    def from_json(cls, payload: Json) -> Self:
        """Converts a decoded payload."""
        return cls(
            state=payload["state"],
            game=payload.get("game"),
            ply=payload["ply"],
            move=payload["move"]["uci"] if "move" in payload else None,
            error=payload.get("error"),
        )


@dataclass(frozen=True)
class Location:
    """A square or a graveyard slot. `piece` is a FEN letter, and `arm` is None without a valid calibration."""

    square: str | None
    slot: int | None
    piece: str | None
    arm: Point | None

    @classmethod
    def from_json(cls, payload: Json) -> Self:
        """Converts a decoded object."""
        return cls(
            square=payload.get("square"),
            slot=payload.get("slot"),
            piece=payload.get("piece"),
            arm=_parse_arm_point(payload),
        )

    def __str__(self) -> str:
        return self.square or f"slot {self.slot}"


@dataclass(frozen=True)
class Pieces:
    """The `pieces` topic, with only the pieces that are on the board."""

    square_mm: float
    locations: tuple[Location, ...]

    @classmethod
    def from_json(cls, payload: Json) -> Self:
        """Converts a decoded payload."""
        return cls(square_mm=payload["square_mm"], locations=tuple(map(Location.from_json, payload["pieces"])))


@dataclass(frozen=True)
class Step:
    """One step of an arm's plan. `action` is "pick" or "place"."""

    action: str
    location: Location


@dataclass(frozen=True)
class Path:
    """One slide of a gantry's plan. `waypoints` is empty without a valid calibration."""

    piece: str
    waypoints: tuple[Point, ...]

    @classmethod
    def from_json(cls, payload: Json) -> Self:
        """Converts a decoded object."""
        points = map(_parse_arm_point, payload["waypoints"])
        return cls(piece=payload["piece"], waypoints=tuple(point for point in points if point is not None))


@dataclass(frozen=True)
class Plan:
    """The reply to `plan`: `steps` for an arm, or `paths` for a gantry."""

    is_calibrated: bool
    lift_mm: float
    steps: tuple[Step, ...]
    paths: tuple[Path, ...]

    @classmethod
    def from_json(cls, payload: Json) -> Self:
        """Converts a decoded reply."""
        return cls(
            is_calibrated=payload["arm"] == "valid",
            lift_mm=payload.get("lift_mm", 0),
            steps=tuple(Step(step["action"], Location.from_json(step)) for step in payload.get("steps") or ()),
            paths=tuple(map(Path.from_json, payload.get("paths") or ())),
        )

    def count_motions(self) -> int:
        """Returns the number of steps and waypoints."""
        return len(self.steps) + sum(len(path.waypoints) for path in self.paths)


@dataclass(frozen=True)
class Difference:
    """A square that is not as expected. `expected` and `found` are FEN letters, or empty."""

    square: str
    expected: str
    found: str
    cause: str


@dataclass(frozen=True)
class Reply:
    """The `reply` topic. `payload` also has the fields that are specific to the command."""

    ok: bool
    error: str
    message: str
    differences: tuple[Difference, ...]
    payload: Json

    @classmethod
    def from_json(cls, payload: Json) -> Self:
        """Converts a decoded payload."""
        differences = tuple(
            Difference(square=item["square"], expected=item["expected"], found=item["found"], cause=item["cause"])
            for item in payload.get("differences") or ()
        )
        return cls(
            ok=payload["ok"],
            error=payload.get("error", ""),
            message=payload.get("message", ""),
            differences=differences,
            payload=payload,
        )

    def describe_failure(self) -> str:
        """Returns the error code with each difference, or else with the message."""
        causes = ", ".join(f"{difference.square} {difference.cause}" for difference in self.differences)
        return f"{self.error}: {causes or self.message}"
