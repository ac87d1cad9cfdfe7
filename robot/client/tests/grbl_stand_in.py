"""A stand-in for GRBL 1.1 on a pseudo-terminal, after its interface documentation."""

import os
import re
import select
import tty
from threading import Event, Thread

SOFT_RESET = 0x18
MOTION_PATTERN = re.compile(r"G53 (?:G0|G1 F\d+) X(-?[\d.]+) Y(-?[\d.]+)")


class GrblStandIn:
    """Drives `gantry`. As in GRBL, it is locked until homed, and a motion is acknowledged before it is made."""

    def __init__(self, gantry):
        self.gantry = gantry
        # If set, the next motion with the magnet on exceeds the soft limits.
        self.raises_alarm = False
        self.is_magnet_on = False
        self.is_homed = False
        self.queued_points = []
        self.controller_end, self.device_end = os.openpty()
        tty.setraw(self.device_end)
        self.device_path = os.ttyname(self.device_end)
        self.stopped = Event()
        self.thread = Thread(target=self.serve_lines)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.stopped.set()
        self.thread.join()
        os.close(self.controller_end)
        os.close(self.device_end)

    def serve_lines(self):
        line = bytearray()
        while not self.stopped.is_set():
            if not select.select([self.controller_end], [], [], 0.1)[0]:
                continue
            for byte in os.read(self.controller_end, 128):
                if byte == SOFT_RESET:
                    line.clear()
                    self.reset()
                elif byte == ord("\n"):
                    self.write_line(self.execute_line(line.decode()))
                    line.clear()
                else:
                    line.append(byte)

    def write_line(self, text):
        os.write(self.controller_end, text.encode() + b"\r\n")

    def reset(self):
        self.queued_points.clear()
        self.set_magnet(False)
        self.is_homed = False
        self.write_line("\r\nGrbl 1.1h ['$' for help]\r\n[MSG:'$H'|'$X' to unlock]")

    def set_magnet(self, on):
        self.finish_motions()
        self.gantry.set_magnet(on)
        self.is_magnet_on = on

    def finish_motions(self):
        while self.queued_points:
            self.gantry.move_to(*self.queued_points.pop(0))

    def execute_line(self, line):
        if line == "$H":
            self.is_homed = True
        elif not self.is_homed:
            return "error:9"
        elif motion := MOTION_PATTERN.fullmatch(line):
            if self.raises_alarm and self.is_magnet_on:
                self.raises_alarm = False
                self.is_homed = False
                return "ALARM:2"
            self.queued_points.append((float(motion[1]), float(motion[2])))
        elif line.startswith("G4 P"):
            self.finish_motions()
        elif line in ("M8", "M9"):
            self.set_magnet(line == "M8")
        elif line != "G21 G90 G94":
            return "error:20"
        return "ok"
