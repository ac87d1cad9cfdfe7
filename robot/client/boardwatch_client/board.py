"""The MQTT connection to one board."""

import json
import math
import re
import socket
import ssl
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Condition
from typing import Self

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from boardwatch_client.errors import CommandError, NoReplyError
from boardwatch_client.messages import Reply
from boardwatch_client.state import BoardState

REPLY_TIMEOUT_SECONDS = 10.0
_BOARD_ID_PATTERN = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_TOPICS = ("availability", "status", "position", "move", "pieces", "opponent", "workspace", "reply")
_KEEPALIVE_SECONDS = 10
_MAX_RECONNECT_DELAY_SECONDS = 2
# A lease expires with no message, so waits also poll.
_POLL_SECONDS = 0.05
# Shorter waits are not reported, and a reason that flickers is reported at most this often.
_REPORT_INTERVAL_SECONDS = 0.5
_RATE_LIMIT_DELAY_SECONDS = 0.2


def print_report(text: str) -> None:
    """Writes `text` to standard error."""
    print(text, file=sys.stderr, flush=True)


class Board:
    """Follows one board's topics and sends it commands. Use it as a context manager.

    It connects in the background, and reconnects indefinitely. `report` receives the reason for each wait, and each
    action and failure of a robot. The methods may be called from any thread.
    """

    def __init__(
        self,
        board_id: str,
        host: str = "127.0.0.1",
        port: int = 1883,
        *,
        username: str | None = None,
        password: str | None = None,
        tls: ssl.SSLContext | None = None,
        report: Callable[[str], None] = print_report,
    ) -> None:
        if not _BOARD_ID_PATTERN.fullmatch(board_id):
            raise ValueError(f"board_id {board_id!r} must be 1 to 64 ASCII letters, digits, '.', '_' or '-'")
        self.board_id = board_id
        self.address = f"{host}:{port}"
        # Replaced whole by the network thread. Read it once to get a consistent snapshot.
        self.state = BoardState()
        self._report = report
        self._last_report = ""
        self._prefix = f"boardwatch/{board_id}/"
        self._updated = Condition()
        self._replies_by_id: dict[str, list[Reply]] = {}
        self._client = self._create_client()
        if username is not None:
            self._client.username_pw_set(username, password)
        if tls is not None:
            self._client.tls_set_context(tls)
        self._client.connect_async(host, port, keepalive=_KEEPALIVE_SECONDS)
        self._client.loop_start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Disconnects from the broker."""
        self._client.disconnect()
        self._client.loop_stop()

    def report(self, text: str) -> None:
        """Passes `text` to the `report` callback, unless it repeats the last text."""
        if text != self._last_report:
            self._last_report = text
            self._report(text)

    def wait_until_resolved(self, explain: Callable[[BoardState], str | None], timeout: float = math.inf) -> bool:
        """Blocks while `explain` returns a reason to wait, and reports the reason.

        Returns False if `timeout` seconds elapse first.
        """
        reported_at = time.monotonic()
        deadline = reported_at + timeout
        while reason := explain(self.state):
            now = time.monotonic()
            if now - reported_at >= _REPORT_INTERVAL_SECONDS:
                reported_at = now
                self.report(f"waiting: {reason}")
            if now >= deadline:
                return False
            with self._updated:
                self._updated.wait(_POLL_SECONDS)
        return True

    def send_command(self, command_type: str, **fields: object) -> Reply:
        """Sends a command and returns its reply. Raises CommandError if it is refused, or NoReplyError."""
        with self.open_command(command_type, **fields) as command:
            return command.first_reply

    @contextmanager
    def open_command(self, command_type: str, **fields: object) -> Iterator[PendingCommand]:
        """Sends a command, waits for its first reply, and collects later replies until the context ends.

        It resends a command that exceeds the daemon's rate limit, and raises the same exceptions as `send_command`.
        """
        command_id = uuid.uuid4().hex
        payload = json.dumps({**fields, "type": command_type, "id": command_id}, allow_nan=False)
        replies = self._replies_by_id[command_id] = []
        try:
            command = PendingCommand(self, command_type, replies)
            reply = self._publish_command(command, payload)
            deadline = time.monotonic() + REPLY_TIMEOUT_SECONDS
            while reply.error == "too_fast" and time.monotonic() < deadline:
                time.sleep(_RATE_LIMIT_DELAY_SECONDS)
                reply = self._publish_command(command, payload)
            if not reply.ok:
                raise CommandError(reply.error, reply.message)
            yield command
        finally:
            del self._replies_by_id[command_id]

    def _publish_command(self, command: PendingCommand, payload: str) -> Reply:
        # The MQTT client would queue the command, and deliver it when it is out of date.
        if not self.wait_until_resolved(BoardState.explain_offline, REPLY_TIMEOUT_SECONDS):
            raise NoReplyError(f"{command.command_type} was not sent: {self.state.explain_offline()}")
        command.reset()
        self._client.publish(self._prefix + "command", payload, qos=1)
        return command.wait_for_reply(lambda _: True, REPLY_TIMEOUT_SECONDS)

    def _create_client(self) -> mqtt.Client:
        client = mqtt.Client(CallbackAPIVersion.VERSION2)
        client.reconnect_delay_set(max_delay=_MAX_RECONNECT_DELAY_SECONDS)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._handle_connect(reason)
        client.on_connect_fail = lambda *_: self._interrupt(f"the broker at {self.address} is unreachable")
        client.on_disconnect = lambda *_: self._handle_disconnect()
        client.on_subscribe = lambda _client, _data, _id, reasons, _properties: self._handle_subscribe(reasons)
        client.on_message = lambda _client, _data, message: self._handle_message(message)
        return client

    def _handle_connect(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._interrupt(f"the broker at {self.address} refused the connection: {reason}")
            return
        connection = self._client.socket()
        if isinstance(connection, socket.socket):
            # Nagle's algorithm would delay a command that follows an acknowledgement.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._client.subscribe([(self._prefix + topic, 1) for topic in _TOPICS])

    def _handle_subscribe(self, reasons: list[ReasonCode]) -> None:
        if any(reason.is_failure for reason in reasons):
            self._interrupt(f"the broker at {self.address} refused the subscription to {self._prefix}")
        else:
            self._set_state(replace(self.state, connection_problem=None))

    def _handle_disconnect(self) -> None:
        self._interrupt(self.state.connection_problem or f"the connection to the broker at {self.address} was lost")

    def _handle_message(self, message: mqtt.MQTTMessage) -> None:
        topic = message.topic.removeprefix(self._prefix)
        try:
            if topic == "reply":
                payload = json.loads(message.payload)
                self._replies_by_id.get(payload.get("id"), []).append(Reply.from_json(payload))
            # The daemon never retains a lease, so a retained one is of unknown age.
            if not (topic == "workspace" and message.retain):
                self._set_state(self.state.apply_message(topic, bytes(message.payload)))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            self._set_state(self.state.revoke_lease())
            self.report(f"ignored a malformed message on {message.topic}: {error!r}")

    def _interrupt(self, connection_problem: str) -> None:
        self._set_state(self.state.interrupt(connection_problem))

    def _set_state(self, state: BoardState) -> None:
        with self._updated:
            self.state = state
            self._updated.notify_all()


class PendingCommand:
    """A command that has been sent, and its replies so far."""

    def __init__(self, board: Board, command_type: str, replies: list[Reply]) -> None:
        self.command_type = command_type
        self._board = board
        self._replies = replies
        self._interruption_count = board.state.interruption_count

    @property
    def first_reply(self) -> Reply:
        """The reply that accepted the command."""
        return self._replies[0]

    def reset(self) -> None:
        """Discards the replies and interruptions so far. Call it before each transmission."""
        self._replies.clear()
        self._interruption_count = self._board.state.interruption_count

    def find_reply(self, is_selected: Callable[[Reply], bool]) -> Reply | None:
        """Returns the first reply so far for which `is_selected` is true."""
        return next(filter(is_selected, self._replies), None)

    def wait_for_reply(self, is_selected: Callable[[Reply], bool], timeout: float) -> Reply:
        """Returns the first reply for which `is_selected` is true.

        Raises NoReplyError after `timeout` seconds, or as soon as the daemon or the connection has been interrupted.
        """

        def explain(state: BoardState) -> str | None:
            if self.find_reply(is_selected) or state.interruption_count != self._interruption_count:
                return None
            obstacle = state.explain_not_clear()
            return f"no reply to {self.command_type} yet" + (f"; {obstacle}" if obstacle else "")

        is_resolved = self._board.wait_until_resolved(explain, timeout)
        if reply := self.find_reply(is_selected):
            return reply
        cause = "the connection to boardwatch was interrupted" if is_resolved else f"{timeout:g} s have elapsed"
        raise NoReplyError(f"no reply to {self.command_type}: {cause}")
