"""Fixtures that run `boardwatch simulate`, which `make build` must have built."""

import os
import socket
import subprocess
import sys
import time
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path
from threading import Thread

import pytest
from boardwatch_client import Board
from boardwatch_client.virtual import send_action

ROOT = Path(__file__).parents[3]
TIMEOUT_SECONDS = 90


class Simulation:
    """One virtual board with its embedded broker, and a client that records its reports."""

    def __init__(self, cleanup, directory):
        self.cleanup = cleanup
        self.directory = directory
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.reports = []
        self.board = cleanup.enter_context(Board("robot", port=self.port, report=self.reports.append))

    def start(self, *flags):
        command = [ROOT / "bin" / "boardwatch", "simulate", "--listen", "off"]
        self.daemon = self.start_process("daemon", [*command, "--broker-address", f"127.0.0.1:{self.port}", *flags])
        self.wait_until(lambda: self.board.state.explain_not_playing() is None)
        return self.board

    def start_example(self, name, *flags):
        flags = ["--port", str(self.port), *flags]
        return self.start_process(name, [sys.executable, "-u", ROOT / "examples" / f"{name}.py", *flags])

    def start_process(self, name, command):
        environment = os.environ | {"PYTHONPATH": str(ROOT / "robot" / "client"), "TMPDIR": str(self.directory)}
        with (self.directory / f"{name}.log").open("ab") as log:
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=environment)
        self.cleanup.enter_context(process)
        self.cleanup.callback(process.kill)
        return process

    def read_log(self, name):
        return (self.directory / f"{name}.log").read_text()

    def act(self, action, **fields):
        return send_action(self.board, action, **fields)

    def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (result := condition()):
            if time.monotonic() > deadline:
                logs = [f"{path.name}:\n{path.read_text()}" for path in self.directory.glob("*.log")]
                pytest.fail("\n".join(["timed out", *self.reports, *logs]))
            time.sleep(0.02)
        return result

    def wait_for_report(self, text):
        self.wait_until(lambda: any(text in report for report in self.reports))

    def wait_for_ply(self, ply):
        """Returns the position once the game is at `ply`, in sync and with a clear workspace."""

        def get_position():
            state = self.board.state
            is_reached = state.position.ply == ply and state.position.in_sync and not state.explain_not_clear()
            return state.position if is_reached else None

        return self.wait_until(get_position)


@pytest.fixture
def simulation(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with ExitStack() as cleanup:
        yield Simulation(cleanup, tmp_path)


@pytest.fixture
def run_in_background(simulation):
    """Starts a function in a thread, and returns a function that waits for its result."""

    def start(function, *arguments):
        future = Future()

        def run():
            try:
                future.set_result(function(*arguments))
            except BaseException as error:
                future.set_exception(error)

        # The library waits indefinitely, so a failed test must be able to leave the thread behind.
        Thread(target=run, daemon=True).start()
        return lambda: simulation.wait_until(future.done) and future.result()

    return start
