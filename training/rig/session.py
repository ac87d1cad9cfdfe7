"""Runs the games of one session: the turn order, the person's interventions and the timeouts."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection

import chess
import numpy as np

from training.rig.arm import Arm
from training.rig.faults import Fault, FaultSchedule
from training.rig.listener import Listener
from training.rig.outcomes import matches_ground_truth
from training.rig.person import START_LAYOUT, Person, choose_weak_move
from training.rig.piece_state import Layout
from training.rig.record import Exchange, Game, Json
from training.rig.stream import FPS
from training.rig.subprocesses import Subprocesses
from training.rig.world import World

# Durations are in simulated seconds.
NO_PROGRESS_TIMEOUT_SECONDS = 45
HELP_AFTER_REPORT_SECONDS = 2.5
HELP_TIMEOUT_SECONDS = 10
MAX_REPAIRS = 6
BUMP_SHARE = 0.05
HOVER_SHARE = 0.05


class NoProgressError(Exception):
    """Raised when a game cannot continue."""

    pass


class Session:
    """Coordinates the arm, the person and the real programs on one scene setup."""

    def __init__(
        self,
        world: World,
        arm: Arm,
        person: Person,
        faults: FaultSchedule,
        subprocesses: Subprocesses,
        listener: Listener,
    ) -> None:
        self.world = world
        self.record = world.record
        self.table = world.table
        self.rng = world.rng
        self.arm = arm
        self.person = person
        self.faults = faults
        self.subprocesses = subprocesses
        self.listener = listener
        self.controller: Connection
        self.game_id = ""

    def run(self, opponent: str, games: int, max_plies: int, report: Callable[[Game], None]) -> None:
        """Plays up to `games` games, stopping after one that is truncated or aborted, then kills the daemon."""
        for index in range(games):
            game = Game(opponent)
            self.record.games.append(game)
            try:
                if index == 0:
                    self.start_session(opponent)
                else:
                    self.person.set_up_board()
                    self.wait_for_game()
                self.play_game(game, max_plies)
                if opponent == "arm" and game.result != "*":
                    self.wait_for_arm_set_up()
            except NoProgressError as reason:
                game.stuck = f"at frame {len(self.record.frames)}, after ply {len(game.moves)}: {reason}"
            report(game)
            if game.stuck or game.result == "*":
                break
        with suppress(NoProgressError):
            self.kill_daemon()

    def start_session(self, opponent: str) -> None:
        """Waits for the first game, calibrates the arm and starts the controller."""
        self.wait_for_game()
        self.calibrate_arm()
        side = "both" if opponent == "arm" else chess.COLOR_NAMES[not self.person.colour]
        skills = self.rng.permutation(["20", "0"]).tolist() if opponent == "arm" else ["20"]
        park = [f"{mm:.2f}" for mm in self.arm.to_arm(self.arm.park)]
        flags = ["--side", side, "--skill", *skills, "--depth", "8", "--park", *park]
        self.controller = self.subprocesses.start_controller(flags)

    def wait_for_game(self) -> None:
        """Waits until the daemon reports a new game id, and stores it."""
        self.wait_until(lambda: self.get_status().get("game", "") not in ("", self.game_id), "a game to start")
        self.game_id = self.get_status()["game"]

    def calibrate_arm(self) -> None:
        """Calibrates the arm, and positions the spare queens in the resulting graveyard."""
        command_id = self.listener.calibrate_arm(self.arm.measure_calibration_points())
        exchanges = self.record.exchanges
        self.wait_until(lambda: command_id in exchanges and exchanges[command_id].reply, "the reply to calibrate_arm")
        if not exchanges[command_id].response["ok"]:
            raise NoProgressError(f"calibrate_arm was refused: {exchanges[command_id].response}")
        self.wait_until(
            lambda: self.get_status().get("arm") == self.record.latest.get("pieces", {}).get("arm") == "valid",
            "the arm's calibration to be valid",
        )
        slots = [self.arm.to_table([slot["arm"][axis] for axis in "xyz"]) for slot in self.get_graveyard()[:2]]
        if not self.person.spare_slots or not np.allclose(slots, self.person.spare_slots, atol=0.05):
            self.person.spare_slots = slots
            if not any(slot.get("piece") for slot in self.get_graveyard()[2:]):
                self.person.restock_graveyard()

    def play_game(self, game: Game, max_plies: int) -> None:
        """Plays `game` to its end or `max_plies`, then waits up to 10 s for the daemon's record to match."""
        position = chess.Board()
        first_message = len(self.record.messages)
        while not position.is_game_over() and position.ply() < max_plies:
            if game.opponent == "human" and position.turn == self.person.colour:
                self.play_human_move(position)
            else:
                self.play_arm_move(position)
            game.moves.append(position.peek().uci())
        game.result = position.result()
        for _ in range(10 * FPS):
            self.record_published_game(game, first_message)
            if matches_ground_truth(game):
                break
            self.world.advance_frame()

    def record_published_game(self, game: Game, first_message: int) -> None:
        """Copies the daemon's last FEN and PGN for `game`. The controller may already have started another game."""
        for _, topic, body in self.record.messages[first_message:]:
            if topic == "position" and body["game"] == self.game_id:
                game.fen = body["fen"]
            elif topic == "pgn" and "1. " in body["text"]:
                game.pgn = body["text"]

    def play_human_move(self, position: chess.Board) -> None:
        """Makes the person's move on the board and in `position`, sometimes after a bump or a hover."""
        self.world.wait(self.rng.uniform(0.3, 1))
        if self.rng.random() < BUMP_SHARE:
            self.person.bump_board()
        if self.rng.random() < HOVER_SHARE:
            self.person.hover_hand()
        position.push(choose_weak_move(position, self.rng))
        self.person.arrange_pieces(position.piece_map(), linger=self.rng.random() < HOVER_SHARE)

    def play_arm_move(self, position: chess.Board) -> None:
        """Waits for the controller's move and executes it, possibly with a fault.

        The person makes it if a piece is missing.
        """
        previous_plan_count = len(self.record.list_exchanges("plan"))
        for _ in self.poll_frames("the arm to move"):
            if self.controller.poll() and self.has_pending_plan():
                break
            self.recalibrate_if_invalid()
            plan = self.find_missing_pieces_refusal(previous_plan_count)
            if plan and "move" in plan.request:
                self.record.add_incident("person promoted for the arm")
                position.push(self.get_planned_move(plan, position))
                self.person.arrange_pieces(position.piece_map())
                return
        plan = self.record.list_exchanges("plan")[-1]
        expect = self.record.list_exchanges("expect")[-1]
        position.push(self.get_planned_move(plan, position))
        if fault := self.faults.choose_fault(plan.response["steps"]):
            self.record.faults[expect.request["id"]] = fault.kind
        self.complete_plan(position.piece_map(), fault)

    def has_pending_plan(self) -> bool:
        """Reports whether the plan and its expect have been recorded.

        The controller may call the arm before they are.
        """
        plans = self.record.list_exchanges("plan")
        expects = self.record.list_exchanges("expect")
        if not plans or not expects:
            return False
        plan = plans[-1]
        expect = expects[-1]
        return "steps" in plan.response and expect.command.received > plan.command.received and not expect.reply

    def get_planned_move(self, plan: Exchange, position: chess.Board) -> chess.Move:
        """Returns the move of `plan`. Raises NoProgressError if it was not planned from `position`."""
        if "move" not in plan.request or plan.response["fen"].split()[:2] != position.fen().split()[:2]:
            raise NoProgressError(
                f"the controller planned {plan.request} from {plan.response['fen']}, not from {position.fen()}"
            )
        return chess.Move.from_uci(plan.request["move"])

    def find_missing_pieces_refusal(self, previous_plan_count: int) -> Exchange | None:
        """Returns the latest plan after the first `previous_plan_count` if it failed with missing_pieces, or None."""
        plans = self.record.list_exchanges("plan")[previous_plan_count:]
        return plans[-1] if plans and plans[-1].response.get("error") == "missing_pieces" else None

    def wait_for_arm_set_up(self) -> None:
        """Lets the arm restore the start position, with the person supplying missing pieces."""
        previous_plan_count = len(self.record.list_exchanges("plan"))
        for _ in self.poll_frames("the arm to set the board up"):
            if self.controller.poll():
                self.record.add_incident("arm set the board up")
                self.complete_plan(START_LAYOUT, None)
                break
            if self.find_missing_pieces_refusal(previous_plan_count):
                if not self.person.return_missing_pieces():
                    self.record.add_incident("person set the board up for the arm")
                    self.person.set_up_board()
                    break
                self.record.add_incident("person handed pieces back")
                previous_plan_count = len(self.record.list_exchanges("plan"))
        self.wait_for_game()

    def complete_plan(self, target: Layout, fault: Fault | None) -> None:
        """Runs the arm's moves and any repairs until the board matches `target` and the controller has its reply."""
        first = len(self.record.list_exchanges("expect")) - 1
        self.execute_arm_calls(fault)
        parked_at = self.world.now
        reported_at = np.inf
        repairs = 0
        for _ in self.poll_frames("the board to be repaired"):
            has_arm_call = self.controller.poll()
            original, *later = self.record.list_exchanges("expect")[first:]
            last = (later or [original])[-1]
            matches_target = self.table.matches_layout(target)
            if last.reply and not last.response["ok"]:
                reported_at = min(reported_at, self.world.now)
            if any(
                "move" in expect.request or ("start" in expect.request and target != START_LAYOUT) for expect in later
            ):
                # The controller has started its next plan, so the person repairs the board immediately.
                if not matches_target:
                    self.repair_by_hand(target, "unasked")
                return
            if has_arm_call:
                repairs += 1
                if repairs > MAX_REPAIRS:
                    raise NoProgressError(f"the arm made {MAX_REPAIRS} repairs in a row; {self.describe_state()}")
                self.execute_arm_calls(None)
                parked_at = self.world.now
            elif matches_target and last.reply and (last.response["ok"] or self.is_game_over()):
                return
            elif not matches_target:
                needs_person = self.table.toppled or len(self.table.standing) < len(target) or repairs > 2
                if needs_person and last.reply and self.world.now > reported_at + HELP_AFTER_REPORT_SECONDS:
                    self.repair_by_hand(target, "after a report")
                elif self.world.now > parked_at + HELP_TIMEOUT_SECONDS:
                    self.repair_by_hand(target, "after a time-out")
            self.recalibrate_if_invalid()

    def repair_by_hand(self, target: Layout, reason: str) -> None:
        """Records an intervention for `reason`, and has the person arrange `target`."""
        self.record.add_incident(f"person helped {reason}")
        self.person.arrange_pieces(target)

    def execute_arm_calls(self, fault: Fault | None) -> None:
        """Executes the controller's calls, injecting `fault`, until the arm is parked again."""
        self.arm.begin_plan(fault)
        for _ in self.poll_frames("the controller's next call to the arm"):
            while self.controller.poll(0.05):
                try:
                    function, argument = self.controller.recv()
                except EOFError:
                    raise NoProgressError(
                        f"the controller ended: {self.subprocesses.read_log_tail('controller')}"
                    ) from None
                {"move_to": self.arm.move_to, "grip": self.arm.grip}[function](argument)
                self.controller.send(None)
                if self.arm.is_parked:
                    return

    def recalibrate_if_invalid(self) -> None:
        """Calibrates the arm again if the daemon reports its calibration as invalid."""
        if self.get_status().get("arm") == "invalid":
            self.record.add_incident("arm recalibrated")
            self.calibrate_arm()

    def kill_daemon(self) -> None:
        """Kills the daemon during a workspace lease, and sends frames for 2 s more."""
        self.wait_until(lambda: self.record.latest.get("workspace", {}).get("clear"), "the workspace to be clear")
        self.subprocesses.kill_process("daemon")
        self.record.killed = time.time()
        self.world.wait(2)

    def get_status(self) -> Json:
        """Returns the latest status payload."""
        return self.record.latest.get("status", {})

    def get_graveyard(self) -> list[Json]:
        """Returns the graveyard slots of the latest pieces payload."""
        return self.record.latest["pieces"]["graveyard"]

    def is_game_over(self) -> bool:
        """Reports whether the daemon's state is finished or waiting."""
        return self.get_status().get("state") in ("finished", "waiting")

    def poll_frames(self, purpose: str) -> Iterator[None]:
        """Yields once a frame. Raises NoProgressError if a process exits or NO_PROGRESS_TIMEOUT_SECONDS elapse."""
        for _ in range(NO_PROGRESS_TIMEOUT_SECONDS * FPS):
            if failure := self.subprocesses.find_failure():
                raise NoProgressError(failure)
            yield
            self.world.advance_frame()
        raise NoProgressError(f"waited {NO_PROGRESS_TIMEOUT_SECONDS} s for {purpose}; {self.describe_state()}")

    def wait_until(self, condition: Callable[[], object], purpose: str) -> None:
        """Sends frames until `condition` is true. `purpose` describes it in the timeout error."""
        for _ in self.poll_frames(purpose):
            if condition():
                return

    def describe_state(self) -> str:
        """Returns the true placement and the daemon's latest messages, for an error message."""
        messages = [
            f"{topic} {self.record.latest.get(topic)}" for topic in ("status", "position", "workspace", "reply")
        ]
        return "\n    ".join(
            [f"the board is {self.record.frames[-1].placement}, and the daemon's latest messages are:", *messages]
        )
