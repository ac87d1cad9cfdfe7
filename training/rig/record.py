"""The record of one session, which is the only input of the score. Times are Unix seconds."""

import json
from bisect import bisect_right
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]


class Frame(NamedTuple):
    """The ground truth of one frame. The field names are keys in frames.jsonl."""

    sent: float
    # As in a FEN. A toppled piece counts for the square under its base, unless another stands there.
    placement: str
    # The squares under toppled pieces.
    fallen: tuple[str, ...] = ()
    # Whether a hand or the arm is over the playing area, and partly in the frame.
    obstructed: bool = False
    # Whether the hands and the arm are outside the frame, and nothing has moved since the previous frame.
    still: bool = True
    # Whether a hand or the arm is over the playing area but entirely outside the frame, and so undetectable.
    out_of_sight: bool = False


class Grip(NamedTuple):
    """One pick from the board. The field names are keys in grips.jsonl."""

    frame: int
    square: str
    piece: str
    # The horizontal distance from the commanded point to the true base.
    error_mm: float


class Message(NamedTuple):
    """One MQTT message and its arrival time. The field names are keys in messages.jsonl."""

    received: float
    topic: str
    # A plain text payload is stored under "text".
    body: Json

    @property
    def captured(self) -> float:
        """The capture time in the message's `time` field."""
        return datetime.fromisoformat(self.body["time"]).timestamp()


@dataclass
class Exchange:
    """A command and, once it has arrived, its reply."""

    command: Message
    reply: Message | None = None

    @property
    def request(self) -> Json:
        """The command's payload."""
        return self.command.body

    @property
    def response(self) -> Json:
        """The reply's payload, or an empty dict before it arrives."""
        return self.reply.body if self.reply else {}


@dataclass
class Game:
    """The ground truth of one game, and the daemon's record of it. The field names are keys in truth.json."""

    opponent: str
    # The moves played, in UCI, excluding the arm's faults.
    moves: list[str] = field(default_factory=list)
    result: str = "*"
    # The last PGN and FEN that the daemon published for the game.
    pgn: str = ""
    fen: str = ""
    # Why the rig aborted the game, or empty.
    stuck: str = ""


@dataclass
class Record:
    """The frames, messages, games and incidents of one session."""

    frames: list[Frame] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    latest: dict[str, Json] = field(default_factory=dict)
    exchanges: dict[str, Exchange] = field(default_factory=dict)
    games: list[Game] = field(default_factory=list)
    # The kind of each injected fault, by the id of the affected expect command.
    faults: dict[str, str] = field(default_factory=dict)
    grips: list[Grip] = field(default_factory=list)
    # Events such as bumps and a person's help, each with its frame index.
    incidents: list[tuple[int, str]] = field(default_factory=list)
    killed: float | None = None

    def add_message(self, message: Message) -> None:
        """Appends `message`, and pairs a reply with its command, unless it is only an acknowledgement."""
        name = message.body.get("id", "")
        if message.topic == "command":
            self.exchanges[name] = Exchange(message)
        elif message.topic == "reply" and name in self.exchanges and not message.body.get("accepted"):
            self.exchanges[name].reply = message
        self.latest[message.topic] = message.body
        self.messages.append(message)

    def add_incident(self, incident: str) -> None:
        """Records `incident` at the current frame."""
        self.incidents.append((len(self.frames), incident))

    def find_frame_index(self, time: float) -> int:
        """Returns the index of the last frame sent at or before `time`."""
        return max(bisect_right(self.frames, time, key=lambda frame: frame.sent) - 1, 0)

    def list_messages(self, topic: str) -> list[Message]:
        """Returns the messages on `topic`."""
        return [message for message in self.messages if message.topic == topic]

    def list_exchanges(self, *types: str) -> list[Exchange]:
        """Returns the exchanges whose command has one of `types`."""
        # A copy, since the listener's thread adds to them.
        return [exchange for exchange in list(self.exchanges.values()) if exchange.request["type"] in types]

    def write_files(self, directory: Path) -> None:
        """Writes frames.jsonl, messages.jsonl, grips.jsonl and truth.json to `directory`."""
        tables = {
            "frames": [{"frame": index, **frame._asdict()} for index, frame in enumerate(self.frames)],
            "messages": [{"frame": self.find_frame_index(m.received), **m._asdict()} for m in self.messages],
            "grips": [grip._asdict() for grip in self.grips],
        }
        for name, rows in tables.items():
            (directory / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
        truth = {"games": [asdict(game) for game in self.games], "faults": self.faults, "incidents": self.incidents}
        (directory / "truth.json").write_text(json.dumps(truth, indent=1) + "\n", encoding="utf-8")
