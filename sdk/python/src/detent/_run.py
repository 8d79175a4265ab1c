"""One attempt of a run, as its handler sees it, and the result that it comes to."""

import threading
import time
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, Generic, NamedTuple

from detent._handler_errors import Interrupted, PermanentError, RetryAfterError, describe
from detent._messages import read_key, read_time, write_data
from detent._output import Output
from detent._values import Data, Duration, FieldError, Key, to_note, to_seconds, to_utf8
from detent.v1.run_pb2 import END_SCOPE_JOB, END_SCOPE_TRIGGER, END_SCOPE_UNSPECIFIED, EndScope, FiredRun, RunResult

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    T = TypeVar("T", covariant=True, default=dict[str, str])
else:
    from typing import TypeVar

    T = TypeVar("T", covariant=True)


class Interruption(NamedTuple):
    reason: str
    timed_out: bool = False


class RunState:
    """What a handler's thread and the worker's loop share about an attempt."""

    def __init__(self, fired: FiredRun, on_news: Callable[[], None]) -> None:
        self.fired = fired
        self.on_news = on_news
        """Called, on any thread, when there is first something for a heartbeat to carry."""
        self.data: Any = None
        self.renewed_at = time.monotonic()
        """The handler's timeout counts from here."""
        self.progress: str | None = None
        """Set while a heartbeat of the handler's own waits to be sent."""
        self.output: Output | None = None
        self.snooze_seconds: float | None = None
        self.new_data: dict[str, str] = {}
        self.end: EndScope = END_SCOPE_UNSPECIFIED
        self.interruption: Interruption | None = None
        self.saw_interruption = False
        self.result: RunResult | None = None
        """Set once the outcome is settled."""
        self.changed = threading.Condition()

    def interrupt(self, interruption: Interruption) -> bool:
        """Returns whether this is news to a handler that still runs."""
        with self.changed:
            if self.interruption:
                return False
            self.interruption = interruption
            self.changed.notify_all()
            return self.result is None

    def settle(self, error: BaseException | None) -> bool:
        """Fixes the outcome, once the handler has returned or raised. Returns whether it counts as a failure."""
        with self.changed:
            if self.result is not None:
                return False
            self.result = result = RunResult(token=self.fired.token, set_data=self.new_data, end=self.end)
            stop = self.interruption
            if stop and not (stop.timed_out or self.saw_interruption):
                stop = None
            # A snooze is the handler's own way to hand the run back, so it stands unless the time had run out.
            if error is None and self.snooze_seconds is not None and not (stop and stop.timed_out):
                result.snoozed.delay.FromNanoseconds(round(self.snooze_seconds * 1e9))
            elif stop:
                result.interrupted.message = to_note(describe(error) if isinstance(error, Exception) else stop.reason)
                result.interrupted.timed_out = stop.timed_out
                # The data stays, as a checkpoint. No trigger ends, since the work is not done.
                result.end = END_SCOPE_UNSPECIFIED
            elif error is not None:
                result.failed.message = to_note(describe(error))
                result.failed.permanent = isinstance(error, PermanentError)
                if isinstance(error, RetryAfterError):
                    result.failed.retry_after.FromTimedelta(error.delay)
                return True
            else:
                result.succeeded.SetInParent()
            return False

    def settle_as_interrupted(self, reason: str) -> None:
        with self.changed:
            self.interrupt(Interruption(reason))
            self.saw_interruption = True
            self.settle(Interrupted())


class Run(Generic[T]):
    """One attempt of a run. Return to succeed; raise to fail and be retried.

    Annotate a handler's parameter as `Run[YourType]` to get `data` as that type. Any thread may use a run, and only
    `sleep` blocks, so plain and async handlers call the same methods.
    """

    __slots__ = ("_state",)

    def __init__(self, state: RunState) -> None:
        self._state = state

    def __repr__(self) -> str:
        return f"<Run {self.run_id} of {'/'.join(self.job_key)}, attempt {self.attempt}>"

    @property
    def run_id(self) -> str:
        """The same across attempts, so it serves as an idempotency key."""
        return self._state.fired.run_id

    @property
    def attempt(self) -> int:
        """From 1."""
        return self._state.fired.attempt

    @property
    def handler(self) -> str:
        return self._state.fired.handler

    @property
    def job_key(self) -> Key:
        return read_key(self._state.fired.job_key)

    @property
    def trigger_key(self) -> Key:
        return read_key(self._state.fired.trigger_key)

    @property
    def tenant(self) -> str:
        """The job's tenant, or empty."""
        return self._state.fired.tenant

    @property
    def scheduled_time(self) -> datetime:
        return read_time(self._state.fired.scheduled_time)

    @property
    def data(self) -> T:
        """The job's data, with the trigger's laid over it."""
        data: T = self._state.data
        return data

    @property
    def raw_data(self) -> Mapping[str, str]:
        """The same data as the API carries it, with any entries that the handler's type lacks."""
        return dict(self._state.fired.data)

    @property
    def payload(self) -> bytes:
        return self._state.fired.payload

    @property
    def version(self) -> int | None:
        """The caller's version of the job at delivery."""
        fired = self._state.fired
        return fired.version if fired.HasField("version") else None

    @property
    def interrupted(self) -> bool:
        """Whether the run was cancelled, has timed out, or has outlasted the grace of a stopping worker.

        A handler that has seen True here has neither succeeded nor failed, however it ends.
        """
        if self._state.interruption is None:
            return False
        self._state.saw_interruption = True
        return True

    def raise_if_interrupted(self) -> None:
        if interruption := self._state.interruption:
            self._state.saw_interruption = True
            raise Interrupted(interruption.reason)

    def sleep(self, duration: Duration) -> None:
        """For plain handlers: blocks like `time.sleep`, but raises `Interrupted` as soon as the run is."""
        with self._state.changed:
            self._state.changed.wait_for(lambda: self._state.interruption, to_seconds("duration", duration))
        self.raise_if_interrupted()

    def heartbeat(self, progress: object = "") -> None:
        """Restarts the timeout and records progress. Call it freely: it sends at most once a second."""
        state = self._state
        with state.changed:
            if state.interruption or state.result is not None:
                return
            is_news = state.progress is None
            state.progress = to_note(str(progress)) or state.progress or ""
            state.renewed_at = time.monotonic()
        if is_news:
            state.on_news()

    def log(self, *values: object) -> None:
        """Adds a line to the attempt's output, as `print` would write it. It restarts no timeout."""
        self.write(" ".join(map(str, values)) + "\n")

    def write(self, text: str) -> int:
        """Like `log`, with no line break added. With it, a run serves as a file for `print` and `logging`."""
        state = self._state
        with state.changed:
            is_news = state.output is None
            state.output = state.output or Output()
            state.output.write(to_utf8(text))
        if is_news:
            state.on_news()
        return len(text)

    def flush(self) -> None:
        """Does nothing, since output is sent once a second. Callers that expect a file need it."""

    def snooze(self, delay: Duration) -> None:
        """When the handler returns, the run is delivered again after `delay` instead of succeeding."""
        self._draft().snooze_seconds = to_seconds("delay", delay)

    def set_data(self, data: Data) -> None:
        """Sets entries of the job's data for later attempts and runs, whether this one succeeds or fails."""
        try:
            entries = write_data(data)
        except FieldError as error:
            raise error.within("data").refusal() from None
        with self._state.changed:
            self._draft().new_data.update(entries)

    def end_trigger(self) -> None:
        """The trigger that fired this run fires no more."""
        self._draft().end = self._state.end or END_SCOPE_TRIGGER

    def end_job(self) -> None:
        """None of this job's triggers fires again."""
        self._draft().end = END_SCOPE_JOB

    def _draft(self) -> RunState:
        if self._state.result is not None:
            raise RuntimeError("the attempt is over, and its result is already settled")
        return self._state
