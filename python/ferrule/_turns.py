"""How Python's threads share one session, and get futures for its overlapped runs."""

import concurrent.futures
import contextlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

from ferrule._errors import InputError

Result = TypeVar("Result")


class Turns:
    def __init__(self, max_pending: int) -> None:
        self._max_pending = max_pending
        self._pending = 0
        self._is_closed = False
        self._changed = threading.Condition()
        self._newest: list[Future[Any]] = []

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        """Holds the session, once no run is pending."""
        with self._changed:
            self._await_fewer_than(1)
            yield

    def submit(self, start: Callable[[], None], wait: Callable[[], Result]) -> Future[Result]:
        """Calls `start` once there is room. Its future gets what `wait` gives, in its turn.

        Both are called on a thread of the run's own. So Ctrl-C can't come between the start and
        the record of it, and a future's callbacks hold up no other run.
        """
        started: Future[None] = Future()
        ended: Future[Result] = Future()
        ended.set_running_or_notify_cancel()
        threading.Thread(
            target=self._escort, args=(start, started, wait, ended), daemon=False
        ).start()
        started.result()
        return ended

    def close(self, cancel: Callable[[], None], free: Callable[[], None]) -> None:
        with self._changed:
            if self._is_closed:
                return
            self._is_closed = True
            cancel()
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._pending == 0)
            free()

    def _await_fewer_than(self, count: int) -> None:
        self._changed.wait_for(lambda: self._pending < count or self._is_closed)
        if self._is_closed:
            raise InputError("the model is closed; load it again")

    def _escort(
        self,
        start: Callable[[], None],
        started: Future[None],
        wait: Callable[[], Result],
        ended: Future[Result],
    ) -> None:
        try:
            with self._changed:
                self._await_fewer_than(self._max_pending)
                start()
                self._pending += 1
                before, self._newest = self._newest, [ended]
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(None)
        concurrent.futures.wait(before)
        try:
            result = self._collect(wait)
        except Exception as error:
            ended.set_exception(error)
        else:
            ended.set_result(result)

    def _collect(self, wait: Callable[[], Result]) -> Result:
        try:
            return wait()
        finally:
            with self._changed:
                self._pending -= 1
                self._changed.notify_all()
