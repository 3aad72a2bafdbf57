"""How Python's threads share one session, and get futures for its overlapped runs."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from ferrule._errors import InputError

Result = TypeVar("Result")


class Turns:
    def __init__(self, max_pending: int) -> None:
        self._max_pending = max_pending
        self._pending = 0
        self._is_closed = False
        self._changed = threading.Condition()
        self._collector = ThreadPoolExecutor(1, "ferrule-collect")
        # A future's callbacks may use the session, so they can't run on the thread that it needs.
        self._deliverer = ThreadPoolExecutor(1, "ferrule-deliver")

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        """Holds the session, once no run is pending."""
        with self._changed:
            self._await_fewer_than(1)
            yield

    def submit(self, start: Callable[[], None], wait: Callable[[], Result]) -> Future[Result]:
        """Calls `start` once there is room. Its future gets what `wait` gives, in its turn."""
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()
        with self._changed:
            self._await_fewer_than(self._max_pending)
            start()
            self._pending += 1
            self._deliverer.submit(_deliver, self._collector.submit(self._collect, wait), future)
        return future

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

    def _collect(self, wait: Callable[[], Result]) -> Result:
        try:
            return wait()
        finally:
            with self._changed:
                self._pending -= 1
                self._changed.notify_all()


def _deliver(collected: Future[Result], future: Future[Result]) -> None:
    if (error := collected.exception()) is not None:
        future.set_exception(error)
    else:
        future.set_result(collected.result())
