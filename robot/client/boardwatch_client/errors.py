"""The exceptions that the library raises."""


class BoardwatchError(Exception):
    """Base class of the library's exceptions."""


class CommandError(BoardwatchError):
    """The daemon refused a command. `code` is the `error` field of its reply."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code


class NoReplyError(BoardwatchError):
    """A command got no reply, because the daemon or the broker is unreachable. It may have been executed."""


class MoveFailedError(BoardwatchError):
    """The board still differs from the target after the maximum number of attempts."""
