"""Runs boardwatch against a real Home Assistant core and Mosquitto, all on loopback.

Home Assistant loads only MQTT and automations. docs/development/testing.md says how to run this.
"""

import asyncio
import json
import logging
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from homeassistant import bootstrap, config_entries, const, core, loader
from homeassistant.components import automation, image, mqtt
from homeassistant.components.mqtt.models import DATA_MQTT
from homeassistant.helpers import entity_registry
from homeassistant.setup import async_setup_component
from homeassistant.util.yaml import load_yaml

EXAMPLE_DIRECTORY = Path(__file__).resolve().parent
DEMO_DIRECTORY = EXAMPLE_DIRECTORY.parents[1] / "internal" / "demo"
TIMEOUT_SECONDS = 90


class WarningCollector(logging.Handler):
    """Collects Home Assistant's warnings, which report invalid payloads and templates."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        """Stores the logger name and message of `record`."""
        self.messages.append(f"{record.name}: {record.getMessage()}")


async def wait_until(description: str, condition: Callable[[], object]) -> None:
    """Prints `description`, then polls `condition` for at most TIMEOUT_SECONDS."""
    print(description, flush=True)
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while not condition():
            await asyncio.sleep(0.1)


@contextmanager
def run_process(*command: str | Path) -> Iterator[subprocess.Popen[bytes]]:
    """Runs `command` for the duration of the context."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


class Check:
    """One Home Assistant instance, and the assertions on the entities that boardwatch creates in it."""

    def __init__(self, boardwatch: str, directory: Path, port: int) -> None:
        self.boardwatch = boardwatch
        self.directory = directory
        self.port = port
        self.hass = core.HomeAssistant(str(directory))
        self.spoken: list[str] = []
        self.notices: list[str] = []
        self.hand_states: list[str] = []

    async def start_home_assistant(self) -> None:
        """Starts Home Assistant with the example automations, and waits for its MQTT birth message."""
        hass = self.hass
        hass.config.skip_pip = True
        loader.async_setup(hass)
        hass.config_entries = config_entries.ConfigEntries(hass, {})
        (self.directory / "configuration.yaml").touch()
        await bootstrap.async_load_base_functionality(hass)
        # Without its web server, Home Assistant connects only to the broker.
        hass.http = SimpleNamespace(register_view=lambda _: None)
        for skipped in ("http", "file_upload"):
            hass.config.components.add(skipped)

        hass.services.async_register("tts", "speak", lambda call: self.spoken.append(call.data["message"]))
        hass.services.async_register(
            "persistent_notification", "create", lambda c: self.notices.append(c.data["title"])
        )
        hass.bus.async_listen(const.EVENT_STATE_CHANGED, self.record_hand_state)
        await async_setup_component(
            hass, "automation", {"automation": load_yaml(EXAMPLE_DIRECTORY / "automations.yaml")}
        )
        await hass.async_start()
        assert [state.state for state in hass.states.async_all(automation.DOMAIN)] == ["on", "on"]

        with run_process(
            *self.build_client_command("mosquitto_sub", "homeassistant/status", "-C", "1")
        ) as birth_subscriber:
            await self.add_broker()
            await wait_until(
                "Home Assistant's birth passes before the board starts", lambda: birth_subscriber.poll() == 0
            )

    async def add_broker(self) -> None:
        """Adds the MQTT integration, connected to the loopback broker."""
        await self.hass.config_entries.async_add(
            config_entries.ConfigEntry(
                domain=mqtt.DOMAIN,
                title="loopback",
                data={"broker": "127.0.0.1", "port": self.port, "protocol": "5"},
                options={},
                source="user",
                version=mqtt.CONFIG_ENTRY_VERSION,
                minor_version=mqtt.CONFIG_ENTRY_MINOR_VERSION,
                unique_id=None,
                discovery_keys={},
                subentries_data=None,
            )
        )

    @core.callback
    def record_hand_state(self, event: core.Event) -> None:
        """Records each new state of the hand sensor."""
        if event.data["entity_id"].endswith("club_1_hand_over_board") and event.data["new_state"]:
            self.hand_states.append(event.data["new_state"].state)

    def build_client_command(self, program: str, topic: str, *arguments: str) -> list[str]:
        """Returns the command line of a Mosquitto client `program` for `topic`."""
        return [program, "-h", "127.0.0.1", "-p", str(self.port), "-t", topic, *arguments]

    def build_daemon_command(self, settings: str, source: Path, board: str = "club-1") -> list[str]:
        """Writes a configuration with the Home Assistant `settings`, and returns the daemon's command line."""
        config = self.directory / f"{board}.toml"
        config.write_text(
            f"listen = 'off'\nboard = '{board}'\nstate_dir = '{self.directory}'\n[home_assistant]\n{settings}"
        )
        return [self.boardwatch, "run", f"--config={config}", f"--source={source}", f"--broker=127.0.0.1:{self.port}"]

    def get_state(self, domain: str, key: str) -> str | None:
        """Returns the state of the board's entity `key` in `domain`, or None if it does not exist."""
        entity_state = self.hass.states.get(f"{domain}.boardwatch_club_1_{key}")
        return entity_state and entity_state.state

    def list_entities(self) -> list[str]:
        """Returns the ids of all MQTT entities."""
        return [e.entity_id for e in entity_registry.async_get(self.hass).entities.values() if e.platform == "mqtt"]

    async def press_button(self, button: str) -> dict[str, object]:
        """Presses the entity `button`, and returns the daemon's reply."""
        replies: asyncio.Queue[mqtt.ReceiveMessage] = asyncio.Queue()
        unsubscribe = await mqtt.async_subscribe(self.hass, "boardwatch/club-1/reply", replies.put)
        await asyncio.sleep(2)  # Home Assistant batches subscriptions before it sends them
        await self.hass.services.async_call("button", "press", {"entity_id": f"button.boardwatch_club_1_{button}"})
        reply = await asyncio.wait_for(replies.get(), TIMEOUT_SECONDS)
        unsubscribe()
        return json.loads(reply.payload)

    async def publish_message(self, topic: str, message: object) -> None:
        """Publishes `message` as JSON on the board's `topic`."""
        await mqtt.async_publish(self.hass, f"boardwatch/club-1/{topic}", json.dumps(message))

    async def check_demo_game(self) -> None:
        """Checks the entities and automations while the demo game plays."""
        await wait_until("the demo game is played", lambda: self.notices == ["Game over: 1-0"])
        await wait_until(
            "its end is reported", lambda: "recording has ended" in str(self.get_state("sensor", "problem"))
        )
        for entity in self.list_entities():
            print(f"  {entity}: {self.hass.states.get(entity).state}")
        moves = (DEMO_DIRECTORY / "moves.txt").read_text().split()
        assert len(self.list_entities()) == 20
        assert len(self.spoken) == len(moves)
        assert self.spoken[0] == "Pawn to e4" and self.spoken[-1] == "Queen takes h7, checkmate"
        assert self.get_state("sensor", "last_move") == moves[-1]
        assert self.get_state("sensor", "side_to_move") == "black"
        assert self.get_state("sensor", "game_state") == "finished"
        assert {"on", "off"} < set(self.hand_states)
        await wait_until("with no frames the hand is unknown", lambda: self.hand_states[-1] == "unknown")
        for key, content_type, start in (("diagram", "image/svg+xml", b"<svg"), ("camera", "image/jpeg", b"\xff\xd8")):
            fetched_image = await image.async_get_image(self.hass, f"image.boardwatch_club_1_{key}")
            assert fetched_image.content_type == content_type and fetched_image.content.startswith(start)

    async def check_edge_cases(self) -> None:
        """Checks late moves, long problem messages and the buttons."""
        self.spoken.clear()
        for san, late in (("a3", True), ("Nf3", False)):
            await self.publish_message("move", {"san": san, "uci": "g1f3", "origin": "inferred", "late": late})
        await wait_until("a late move is no event", lambda: self.spoken == ["Probably Knight to f3"])
        await self.publish_message(
            "status", {"state": "no_board", "problems": [{"code": "no_board", "message": "é" * 257}]}
        )
        await wait_until("a long problem is cut", lambda: self.get_state("sensor", "problem") == "é" * 254 + "…")
        assert (await self.press_button("undo"))["error"] == "finished"
        assert (await self.press_button("recalibrate"))["ok"]
        assert (await self.press_button("new_game"))["ok"]
        await wait_until("a new game has no result", lambda: self.get_state("sensor", "result") == "*")
        await wait_until("a new game has no last move", lambda: self.get_state("sensor", "last_move") == "unknown")

    async def run(self) -> None:
        """Runs all checks, including restarts and device removal."""
        await self.start_home_assistant()
        with run_process(*self.build_daemon_command("camera = true", DEMO_DIRECTORY / "game.mp4")) as daemon:
            await self.check_demo_game()
            await self.check_edge_cases()
            daemon.kill()
        await wait_until(
            "all is unavailable with the daemon killed",
            lambda: all(self.hass.states.is_state(entity, "unavailable") for entity in self.list_entities()),
        )

        no_camera = self.directory / "absent"
        with run_process(*self.build_daemon_command("", no_camera)):
            await wait_until("the camera is removed when disabled", lambda: len(self.list_entities()) == 19)
            await wait_until("the other entities return", lambda: self.get_state("sensor", "game_state") == "no_camera")
            await self.hass.config_entries.async_reload(self.hass.data[DATA_MQTT].client.config_entry.entry_id)
            await wait_until(
                "the entities survive a reload",
                lambda: self.get_state("image", "diagram") not in ("unavailable", "unknown"),
            )
            with run_process(*self.build_daemon_command("", no_camera, "Club.1")):
                await wait_until("a board with a similar id is another device", lambda: len(self.list_entities()) == 38)
        assert len(self.spoken) == 1 and len(self.notices) == 1, "an automation ran on a restart"
        with run_process(*self.build_daemon_command("discovery = 'remove'", no_camera)):
            await wait_until("a board removes itself", lambda: len(self.list_entities()) == 19)
        subprocess.run(
            self.build_client_command(
                "mosquitto_pub", "homeassistant/device/boardwatch_club_1_cbed7c2a/config", "-r", "-n"
            )
        )
        await wait_until("a board without a daemon is removed manually", lambda: not self.list_entities())
        board_topics = "homeassistant/boardwatch/Club.1/#"
        subprocess.run(
            self.build_client_command("mosquitto_sub", board_topics, "--remove-retained", "--retained-only", "-W", "2"),
            capture_output=True,
        )
        assert not subprocess.run(
            self.build_client_command("mosquitto_sub", "homeassistant/#", "-W", "1"), capture_output=True
        ).stdout


async def main(boardwatch: str) -> None:
    """Starts Mosquitto and runs the checks against the binary `boardwatch`."""
    warnings = WarningCollector()
    logging.getLogger("homeassistant").addHandler(warnings)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # With no configuration file, Mosquitto listens on loopback only.
    with tempfile.TemporaryDirectory() as directory, run_process("/usr/sbin/mosquitto", "-p", str(port)):
        check = Check(boardwatch, Path(directory), port)
        try:
            await check.run()
        finally:
            await check.hass.async_stop(force=True)
            print(*warnings.messages, sep="\n")
    assert not warnings.messages
    print(f"passed with Home Assistant {const.__version__}")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
