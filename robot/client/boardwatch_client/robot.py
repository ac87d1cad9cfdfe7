"""The protocol that every robot follows: lease, plan, expect, move, verify and repair."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import chess

from boardwatch_client.board import REPLY_TIMEOUT_SECONDS, Board
from boardwatch_client.errors import CommandError, MoveFailedError, NoReplyError
from boardwatch_client.journal import Journal, Task, get_default_journal_path
from boardwatch_client.messages import Difference, Json, Plan, Position, Reply
from boardwatch_client.state import BoardState

type MoveChooser = Callable[[chess.Board], chess.Move]

_BASE_EXPECT_SECONDS = 60
_MAX_EXPECT_SECONDS = 3600
# How long the tracker may take to publish a move that a repair has completed.
_RECORDING_TIMEOUT_SECONDS = 15
# A refused plan is requested again after this delay.
_REFUSAL_DELAY_SECONDS = 1
# These refusals are errors of the caller, which no waiting removes.
_PERMANENT_ERRORS = frozenset({"malformed", "unknown_type", "too_large", "invalid"})


def _has_result(reply: Reply) -> bool:
    return "result" in reply.payload


def _is_finished(state: BoardState) -> bool:
    return state.is_online and state.status is not None and state.status.state == "finished"


class Robot(ABC):
    """Plays moves on a board, and verifies and repairs them. A subclass supplies the motion. Use it from one thread.

    The robot moves at most `max_attempts` times for one target. The task in progress is persisted at `journal_path`,
    whose default is unique to the broker, the board and the class of `driver`.
    """

    # Whether plans are sliding paths, not picks and places.
    slides = False
    # Whether plans need coordinates in the robot's frame.
    needs_calibration = True
    # The time allowed for each step or waypoint, in addition to 60 s for the plan.
    seconds_per_motion = 10.0

    def __init__(
        self, board: Board, *, driver: object = None, max_attempts: int = 3, journal_path: Path | None = None
    ) -> None:
        if max_attempts < 1:
            raise ValueError(f"max_attempts is {max_attempts}, expected at least 1")
        self.board = board
        self.max_attempts = max_attempts
        driver_name = type(self if driver is None else driver).__name__
        self.journal = Journal(journal_path or get_default_journal_path(board.address, board.board_id, driver_name))

    @abstractmethod
    def execute_plan(self, plan: Plan) -> None:
        """Makes the motions of `plan`, and returns once the robot is out of the camera's view."""

    def recover_hardware(self) -> None:  # noqa: B027 - a robot with no physical state needs no override
        """Brings the hardware to rest, holding no piece, after `execute_plan` may have been interrupted."""

    def play_game(self, choose_move: MoveChooser, sides: Collection[chess.Color]) -> None:
        """Plays the moves that `choose_move` returns for `sides`, and returns when the game is finished.

        It first resumes an interrupted task. After a move has failed, it waits for a person to complete that move.
        """
        while True:
            try:
                self.resume()
                position = self.wait_for_turn(sides)
                if position is None:
                    return
                self.play_move(position, choose_move(position.create_board()))
            except MoveFailedError as error:
                self.wait_for_person(error)

    def follow_opponent(self) -> NoReturn:
        """Makes the moves of the daemon's engine or Lichess opponent, game after game, like `play_game`."""
        while True:
            try:
                self.resume()
                self.board.wait_until_resolved(BoardState.explain_no_opponent_move)
                state = self.board.state
                # The state may have changed since the wait.
                if state.position and state.opponent and state.opponent.move and not state.explain_no_opponent_move():
                    self.play_move(state.position, chess.Move.from_uci(state.opponent.move))
            except MoveFailedError as error:
                self.wait_for_person(error)

    def wait_for_game(self) -> None:
        """Blocks until a game is in play."""
        self.board.wait_until_resolved(BoardState.explain_not_playing)

    def wait_for_turn(self, sides: Collection[chess.Color]) -> Position | None:
        """Returns the position once one of `sides` is to move and may do so, or None once the game is finished."""
        position: Position | None = None

        def explain(state: BoardState) -> str | None:
            nonlocal position
            position = None
            if _is_finished(state):
                return None
            if (reason := state.explain_not_playing()) or state.position is None:
                return reason
            position = state.position
            game = position.create_board()
            if game.is_game_over():
                return "the game's result has not been published"
            if game.turn not in sides:
                return f"{chess.COLOR_NAMES[game.turn].title()} is to move"
            return state.explain_unsettled()

        self.board.wait_until_resolved(explain)
        return position

    def play_move(self, position: Position, move: chess.Move) -> bool:
        """Plays `move` from `position`, and repairs the board until it is verified.

        Returns False if people have changed the game meanwhile. Raises ValueError for an illegal move, and
        MoveFailedError once the attempts are used up.
        """
        game = position.create_board()
        if not game.is_legal(move):
            raise ValueError(f"move {move.uci()} is illegal in {position.fen}")
        game.push(move)
        return self._start_task(Task(position.game, position.ply, position.fen, game.board_fen(), move.uci()))

    def arrange_board(self, fen: str = chess.STARTING_FEN) -> bool:
        """Moves the pieces to the placement of `fen`. The start position begins a new game.

        The result and the exceptions are those of `play_move`.
        """
        placement = chess.BaseBoard(fen.strip().partition(" ")[0]).board_fen()
        position = self._wait_for_position()
        return self._start_task(Task(position.game, position.ply, position.fen, placement))

    def resume(self) -> None:
        """Completes the task that a restart, an exception or a failure has left in the journal, if there is one.

        The task is discarded if people have continued the game. Raises MoveFailedError like `play_move`.
        """
        if task := self.journal.task:
            self.board.report(f"resuming {task.describe()}")
            self.recover_hardware()
            self._run_task(task)

    def wait_for_person(self, error: MoveFailedError) -> None:
        """Blocks until a person has completed or superseded the task that failed with `error`."""
        task = self.journal.task

        def explain(state: BoardState) -> str | None:
            position = state.position
            if task is None or (position and position.in_sync and self._has_game_passed(task, position)):
                return None
            if task.move and _is_finished(state):
                return None
            return state.explain_offline() or f"{error}; complete it by hand"

        self.board.wait_until_resolved(explain)
        self.journal.set_task(None)

    def _has_game_passed(self, task: Task, position: Position) -> bool:
        if task.move is None and position.placement == task.target_placement:
            return True
        return task.is_recorded(position) or task.is_superseded(position, has_robot_moved=True)

    def _wait_for_position(self) -> Position:
        def explain(state: BoardState) -> str | None:
            if state.position and state.status and state.position.game == state.status.game:
                return state.explain_offline()
            return state.explain_not_playing()

        while True:
            self.board.wait_until_resolved(explain)
            if position := self.board.state.position:
                return position

    def _start_task(self, task: Task) -> bool:
        if self.journal.task:
            self.recover_hardware()
            self.journal.set_task(None)
        self.board.report(f"{'playing' if task.move else 'setting up'} {task.describe()}")
        return self._run_task(task)

    def _run_task(self, task: Task) -> bool:
        is_complete = self._repeat_attempts(task)
        if not is_complete:
            self.board.report(f"abandoned {task.describe()}, because the game has changed")
        self.journal.set_task(None)
        return is_complete

    def _repeat_attempts(self, task: Task) -> bool:
        attempt_count = 0
        differences: tuple[Difference, ...] = ()
        while True:
            self.board.wait_until_resolved(BoardState.explain_not_clear)
            position = self._wait_for_position()
            has_robot_moved = self.journal.task == task
            # With no known error, a repair could only undo a reply that the opponent has begun.
            if task.move and task.is_recorded(position) and not differences:
                return True
            is_too_late = task.move and not has_robot_moved and _is_finished(self.board.state)
            if is_too_late or task.is_superseded(position, has_robot_moved):
                return False
            goal = _build_goal(task, position, is_repair=has_robot_moved)
            if any(difference.cause == "off_centre" for difference in differences):
                goal["centre"] = True
            result = self._attempt_goal(task, goal)
            if result is None:
                continue
            if result.ok:
                self._wait_until_recorded(task)
                return True
            attempt_count += 1
            differences = result.differences
            attempt = f"attempt {attempt_count} of {self.max_attempts}"
            failure = f"{task.describe()} failed on {attempt} ({result.describe_failure()})"
            self.board.report(failure)
            if attempt_count == self.max_attempts:
                self.journal.set_task(task)
                raise MoveFailedError(failure)

    def _attempt_goal(self, task: Task, goal: Json) -> Reply | None:
        """Returns the result of `expect`, or None if the robot could not start."""
        try:
            return self._plan_and_execute(task, goal)
        except CommandError as error:
            if error.code in _PERMANENT_ERRORS:
                raise
            self._pause(f"boardwatch refuses {task.describe()} ({error})")
        except NoReplyError as error:
            self._pause(str(error))
        return None

    def _pause(self, reason: str) -> None:
        self.board.wait_until_resolved(lambda _: reason, _REFUSAL_DELAY_SECONDS)

    def _plan_and_execute(self, task: Task, goal: Json) -> Reply | None:
        disturbed_at = self.board.state.disturbed_at

        def is_plan_current() -> bool:
            state = self.board.state
            return state.disturbed_at == disturbed_at and state.explain_not_clear() is None

        plan = Plan.from_json(self.board.send_command("plan", **goal, slide=self.slides).payload)
        if self.needs_calibration and not plan.is_calibrated:
            self._pause("the robot has no valid calibration; run boardwatch calibrate")
            return None
        if not is_plan_current():
            self._pause("the board changed while the move was being planned")
            return None
        timeout = min(_BASE_EXPECT_SECONDS + self.seconds_per_motion * plan.count_motions(), _MAX_EXPECT_SECONDS)
        with self.board.open_command("expect", **goal, timeout_ms=int(timeout * 1000), acknowledge=True) as expect:
            if plan.count_motions() > 0:
                # The write may be slow, so the lease is checked after it.
                previous_task = self.journal.task
                self.journal.set_task(task)
                if expect.find_reply(_has_result) or not is_plan_current():
                    self.journal.set_task(previous_task)
                    self._pause("the board changed before the robot could start")
                    return None
                self._execute_motion(plan)
            try:
                return expect.wait_for_reply(_has_result, timeout + REPLY_TIMEOUT_SECONDS)
            except NoReplyError as error:
                return Reply(ok=False, error="cancelled", message=str(error), differences=(), payload={})

    def _execute_motion(self, plan: Plan) -> None:
        try:
            self.execute_plan(plan)
        except (CommandError, NoReplyError) as error:
            # The caller treats these two as a failure to start, and would retry with the robot in mid-motion.
            raise RuntimeError(f"the robot's motion was interrupted: {error}") from error
        # Without it, the result is only delayed.
        with suppress(CommandError, NoReplyError):
            self.board.send_command("move_done")

    def _wait_until_recorded(self, task: Task) -> None:
        """Waits for the tracker to follow a matched placement, so that the caller does not repeat the task."""

        def explain(state: BoardState) -> str | None:
            position = state.position
            if position and (self._has_game_passed(task, position) or task.is_recorded_as_queen(position)):
                return None
            return f"the board shows {task.describe()}, but the game does not yet"

        if task.move is None and task.target_placement != chess.STARTING_BOARD_FEN:
            return
        if not self.board.wait_until_resolved(explain, _RECORDING_TIMEOUT_SECONDS):
            self.journal.set_task(task)
            raise MoveFailedError(f"the board shows {task.describe()}, but the game does not")
        if task.is_recorded_as_queen(self._wait_for_position()):
            # The tracker takes a rook for an upturned one, which players use as a queen.
            with suppress(CommandError):  # The opponent has replied, or the game has ended.
                self.board.send_command("replace_move", move=task.move, game=task.game, ply=task.ply + 1)


def _build_goal(task: Task, position: Position, is_repair: bool) -> Json:
    """Returns the fields of `plan` and `expect`. The preconditions refuse them if `position` is out of date."""
    preconditions = {"game": position.game, "ply": position.ply}
    if task.move is None and task.target_placement == chess.STARTING_BOARD_FEN:
        return preconditions | {"start": True}
    if task.move is None or is_repair:
        return preconditions | {"fen": task.target_placement}
    return preconditions | {"move": task.move}
