"""Compares the workspace leases with the true positions of the hands and the arm."""

from bisect import bisect_right

from training.rig.record import Frame, Message, Record

MAX_LEASE_SECONDS = 0.5
# A lease can be in transit when the daemon is killed.
MAX_DELIVERY_SECONDS = 0.1


class WorkspaceScore:
    """The workspace measurements of one session."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.messages = record.list_messages("workspace")
        self.granted = [message for message in self.messages if message.body["clear"]]

    def is_lease_valid(self, time: float) -> bool:
        """Reports whether a controller would hold a valid lease at `time`."""
        received_count = bisect_right(self.messages, time, key=lambda message: message.received)
        return received_count > 0 and time < compute_expiry(self.messages[received_count - 1])

    def find_false_clear_frames(self, decoder_delay: int) -> list[int]:
        """Returns the indices of the frames wrongly reported clear, allowing a delay of `decoder_delay` frames."""
        # Published times are truncated to milliseconds.
        indices = sorted({self.record.find_frame_index(message.captured + 0.001) for message in self.granted})
        return [i for i in indices if all(f.obstructed for f in self.record.frames[max(i - decoder_delay, 0) : i + 1])]

    def find_overrun_frames(self) -> list[Frame]:
        """Returns the obstructed frames sent during a lease. The first of each obstruction is unavoidable."""
        return [frame for frame in self.record.frames if frame.obstructed and self.is_lease_valid(frame.sent)]

    def compute_withdrawal_delays(self) -> list[float]:
        """Returns, for each obstruction that began during a lease, the seconds until its withdrawal or expiry."""
        ends = sorted(time for message in self.messages for time in (message.received, compute_expiry(message)))
        return [
            next(end for end in ends[bisect_right(ends, frame.sent) :] if not self.is_lease_valid(end)) - frame.sent
            for previous, frame in zip(self.record.frames, self.record.frames[1:], strict=False)
            if frame.obstructed and not previous.obstructed and self.is_lease_valid(frame.sent)
        ]

    def check_still_frames(self) -> list[bool]:
        """Returns, for each still frame from the first lease to the kill, whether a lease was valid."""
        start = self.granted[0].received if self.granted else 0
        end = self.record.killed or float("inf")
        return [
            self.is_lease_valid(frame.sent) for frame in self.record.frames if frame.still and start < frame.sent < end
        ]

    def compute_expiry_after_kill(self) -> float | None:
        """Returns the seconds from the kill to the last lease's expiry, or None if the daemon was not killed."""
        if self.record.killed is None:
            return None
        return max(max(map(compute_expiry, self.granted)) - self.record.killed, 0)

    def is_safe_after_kill(self) -> bool:
        """Reports whether the daemon was killed, no lease followed, and none exceeded MAX_LEASE_SECONDS."""
        killed = self.record.killed
        return killed is not None and all(
            message.received < killed + MAX_DELIVERY_SECONDS and message.body["valid_ms"] <= 1000 * MAX_LEASE_SECONDS
            for message in self.granted
        )


def compute_expiry(message: Message) -> float:
    """Returns the time at which the lease in `message` ends, or its arrival time if it grants none."""
    return message.received + (message.body["valid_ms"] / 1000 if message.body["clear"] else 0)
