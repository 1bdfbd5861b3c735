"""Runs a job on a thread of its own, while the caller's thread waits and makes the callbacks.

An exception cannot leave a callback of ctypes, and Ctrl-C may raise one in any line that the main
thread runs. So that thread never enters the library's run.
"""

import logging
import threading
import time
from collections.abc import Callable
from ctypes import c_void_p
from functools import partial
from queue import Empty, SimpleQueue

from ._library import LOG_LEVELS, LogCallback, ProgressCallback, library, readable

Progress = Callable[[str, float], object]

LOGGER = logging.getLogger("periastron")
REPORT_INTERVAL_S = 0.1
# A signal that lands on another thread does not end the main thread's wait.
SIGNAL_INTERVAL_S = 0.05


class Run:
    def __init__(self, handle: c_void_p, borrowed: object) -> None:
        """`borrowed` is kept alive for the work, which a second Ctrl-C leaves to end by itself."""
        self.handle, self.borrowed = handle, borrowed
        self.calls: SimpleQueue[Callable[[], object] | None] = SimpleQueue()  # None ends them.
        self.answers: SimpleQueue[None] = SimpleQueue()
        self.is_cancelled = False
        self.last_report, self.last_report_s = (b"", 0.0), 0.0
        self.status = 0

    # ---- On the library's threads ----

    def on_log(self, _: object, level: int, text: bytes) -> None:
        self.calls.put(partial(LOGGER.log, LOG_LEVELS[level], "%s", readable(text)))

    def on_progress(self, progress: Progress, _: object, stage: bytes, fraction: float) -> int:
        is_news = stage != self.last_report[0] or self.last_report[1] < 1 <= fraction
        is_due = time.monotonic() >= self.last_report_s + REPORT_INTERVAL_S
        if (is_news or is_due) and not self.is_cancelled:
            self.calls.put(partial(self.report, progress, readable(stage), fraction))
            self.answers.get()
            self.last_report, self.last_report_s = (stage, fraction), time.monotonic()
        return self.is_cancelled

    def work(self, progress: Progress | None) -> None:
        try:
            on_log = LogCallback(self.on_log)
            library.periastron_on_log(self.handle, on_log, None)
            if progress is not None:
                on_progress = ProgressCallback(partial(self.on_progress, progress))
                library.periastron_on_progress(self.handle, on_progress, None)
            self.status = library.periastron_run(self.handle)
        finally:
            self.calls.put(None)

    # ---- On the caller's thread ----

    def report(self, progress: Progress, stage: str, fraction: float) -> None:
        progress(stage, fraction)
        self.answers.put(None)

    def make_calls(self) -> None:
        while True:
            try:
                call = self.calls.get(timeout=SIGNAL_INTERVAL_S)
            except Empty:
                continue
            if call is None:
                return
            call()

    def complete(self, progress: Progress | None) -> int:
        """Returns the job's status. Any exception cancels the job, and waits for it to stop."""
        worker = threading.Thread(target=self.work, args=[progress], name="periastron")
        try:
            worker.start()
            self.make_calls()
        except BaseException:
            self.is_cancelled = True
            self.answers.put(None)
            library.periastron_cancel(self.handle)
            raise
        finally:
            if worker.is_alive():
                worker.join()
        return self.status
