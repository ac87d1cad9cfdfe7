"""The rig's MQTT client, which records every message and sends only calibrations."""

import json
import time
import uuid
from contextlib import ExitStack

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

from training.rig.record import Json, Message, Record

BOARD = "rig"
PREFIX = f"boardwatch/{BOARD}/"
TEXT_TOPICS = ("availability", "pgn")


class Listener:
    """Subscribes to all of the board's topics, and appends their messages to a Record."""

    def __init__(self, cleanup: ExitStack, port: int, record: Record) -> None:
        self.record = record
        self.client = mqtt.Client(CallbackAPIVersion.VERSION2)
        self.client.on_message = lambda _client, _data, message: self.handle_message(message)
        self.client.connect("127.0.0.1", port)
        self.client.subscribe(PREFIX + "#", qos=1)
        self.client.loop_start()
        cleanup.callback(self.client.loop_stop)
        cleanup.callback(self.client.disconnect)

    def handle_message(self, message: mqtt.MQTTMessage) -> None:
        """Decodes `message` and records it with the current time."""
        topic = message.topic.removeprefix(PREFIX)
        text = message.payload.decode()
        self.record.add_message(
            Message(time.time(), topic, {"text": text} if topic in TEXT_TOPICS else json.loads(text))
        )

    def calibrate_arm(self, points: list[Json]) -> str:
        """Publishes calibrate_arm with `points`, and returns the command's id."""
        command_id = uuid.uuid4().hex
        self.client.publish(
            PREFIX + "command", json.dumps({"type": "calibrate_arm", "id": command_id, "points": points}), 1
        )
        return command_id
