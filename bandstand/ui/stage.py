"""A bounded queue of slow work, in which each job can be stopped by whoever knows its id."""

from __future__ import annotations

import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from tokenizer.errors import BandstandError


@dataclass(frozen=True)
class Job:
    id: str
    future: Future[Any]
    stopping: threading.Event

    def stop(self) -> None:
        """Leave the queue or, once running, end at the next chance."""
        self.stopping.set()
        self.future.cancel()


class Stage:
    def __init__(self, workers: int, most_waiting: int) -> None:
        self._pool = ThreadPoolExecutor(workers, "stage")
        self._most = workers + most_waiting
        self._jobs: dict[str, Job] = {}  # running and waiting, in order of arrival
        self._lock = threading.Lock()

    def submit(self, work: Callable[[threading.Event], Any]) -> Job:
        """`work` is given an event that is set when it should stop."""
        with self._lock:
            if len(self._jobs) >= self._most:
                raise BandstandError("The studio is full just now. Try again in a minute.")
            stopping = threading.Event()
            job = Job(secrets.token_urlsafe(16), self._pool.submit(work, stopping), stopping)
            self._jobs[job.id] = job
        job.future.add_done_callback(lambda _: self._forget(job))
        return job

    def ahead_of(self, job: Job) -> int:
        with self._lock:
            return 0 if job.future.running() or job.id not in self._jobs else list(self._jobs).index(job.id)

    def stop(self, job_id: str) -> None:
        if job := self._jobs.get(job_id):
            job.stop()

    def stop_all(self) -> None:
        for job_id in list(self._jobs):
            self.stop(job_id)

    def _forget(self, job: Job) -> None:
        with self._lock:
            del self._jobs[job.id]
