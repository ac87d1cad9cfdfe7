"""Starts the real programs, each with a log in the session's directory, and kills their process groups."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path

from training.rig.listener import BOARD

ROOT = Path(__file__).parents[2]
Process = subprocess.Popen[bytes]


class Subprocesses:
    """The broker, daemon and controller processes of one session."""

    def __init__(self, cleanup: ExitStack, directory: Path) -> None:
        self.cleanup = cleanup
        self.directory = directory.resolve()
        self.running: dict[str, Process] = {}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]

    def start_broker(self) -> None:
        """Starts Mosquitto on loopback, and waits up to 10 s for it to accept connections."""
        config = self.directory / "mosquitto.conf"
        config.write_text(f"listener {self.port} 127.0.0.1\nallow_anonymous true\nset_tcp_nodelay true\n", "utf-8")
        self.start_process("mosquitto", [shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-c", str(config)])
        for _ in range(100):
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.1)
        raise SystemExit(f"Mosquitto did not start: {self.read_log_tail('mosquitto')}")

    def start_daemon(self, binary: Path, source: str) -> None:
        """Starts the boardwatch `binary` on the video URL `source`."""
        config = self.directory / "boardwatch.toml"
        config.write_text("clips_mb = 0\n", "utf-8")
        flags = ["--config", str(config), "--state-dir", str(self.directory / "state"), "--board", BOARD]
        self.start_process(
            "daemon", [str(binary.resolve()), "run", *flags, "--source", source, "--broker", self.get_broker_url()]
        )

    def start_controller(self, flags: list[str]) -> Connection:
        """Starts the example controller with `flags`, and returns the connection on which its arm calls arrive."""
        rig_end, controller_end = Pipe()
        with controller_end:
            program = [sys.executable, "-u", "-m", "training.rig.controller_adapter", str(controller_end.fileno())]
            self.start_process(
                "controller", [*program, "--port", str(self.port), "--board", BOARD, *flags], controller_end.fileno()
            )
        return self.cleanup.enter_context(rig_end)

    def get_broker_url(self) -> str:
        """Returns the broker's URL."""
        return f"mqtt://127.0.0.1:{self.port}"

    def start_process(self, name: str, command: list[str], *inherited: int) -> None:
        """Starts `command` in a new process group, with the descriptors `inherited`, logging to `name`.log."""
        # The controller imports the client library from the checkout, and persists its journal in this session.
        environment = os.environ | {"PYTHONPATH": str(ROOT / "robot" / "client"), "XDG_STATE_HOME": str(self.directory)}
        with (self.directory / f"{name}.log").open("wb") as log:
            self.running[name] = subprocess.Popen(
                command,
                cwd=ROOT,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=inherited,
                process_group=0,
            )
        self.cleanup.callback(kill_process_group, self.running[name])

    def kill_process(self, name: str) -> None:
        """Sends SIGKILL to the process `name`, so that it cannot disconnect cleanly."""
        self.running.pop(name).kill()

    def find_failure(self) -> str | None:
        """Returns a description of a process that has exited unexpectedly, or None."""
        ended = (name for name, process in self.running.items() if process.poll() is not None)
        return next((f"the {name} ended: {self.read_log_tail(name)}" for name in ended), None)

    def read_log_tail(self, name: str) -> str:
        """Returns the last three log lines of the process `name`."""
        return " | ".join((self.directory / f"{name}.log").read_text("utf-8", "replace").splitlines()[-3:])


def kill_process_group(leader: Process) -> None:
    """Kills the process group of `leader`, and waits for `leader`."""
    with suppress(ProcessLookupError):
        os.killpg(leader.pid, signal.SIGKILL)
    leader.wait()
