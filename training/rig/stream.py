"""Serves frames as an IP camera does: MJPEG over HTTP, on loopback."""

import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import cv2

from training.view import Bytes

FPS = 10
HEADER = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n--frame\r\n"
PART = b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n--frame\r\n"


class Stream:
    """An MJPEG server for one client at a time."""

    def __init__(self, cleanup: ExitStack, recording: Path | None) -> None:
        """If `recording` is given, the same JPEGs are also written to that AVI file."""
        self.cleanup = cleanup
        self.server = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.server.setblocking(False)
        self.url = f"http://127.0.0.1:{self.server.getsockname()[1]}/video"
        self.client: socket.socket | None = None
        self.sent_at = 0.0
        self.recorder = None
        if recording:
            command = [*f"ffmpeg -y -v error -f mjpeg -framerate {FPS} -i - -c copy".split(), str(recording.resolve())]
            self.recorder = cleanup.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE)).stdin

    def send_frame(self, image: Bytes) -> float:
        """Sends `image` at least 1/FPS after the previous frame, and returns the Unix time of sending."""
        jpeg = cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 88))[1].tobytes()
        if self.recorder:
            self.recorder.write(jpeg)
        time.sleep(max(self.sent_at + 1 / FPS - time.time(), 0))
        self.sent_at = time.time()
        try:
            self.accept_client()
            if self.client:
                self.client.sendall(PART % (len(jpeg), jpeg))
        except OSError:
            self.client = None
        return self.sent_at

    def accept_client(self) -> None:
        """Accepts a pending connection, if any, and sends it the HTTP header."""
        with suppress(BlockingIOError):
            self.client = self.cleanup.enter_context(self.server.accept()[0])
            self.client.settimeout(5)
            self.client.recv(4096)
            self.client.sendall(HEADER)
