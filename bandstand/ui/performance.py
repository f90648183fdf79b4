"""One job on the stage, reported to its visitor as it is written."""

from __future__ import annotations

import asyncio
import json
import logging
import threading
import time
from collections.abc import AsyncIterator
from typing import Any

import bandstand
from bandstand.jobs.parts import first_bars
from bandstand.song import Song
from bandstand.ui.orders import Order
from bandstand.ui.settings import Settings
from bandstand.ui.shelf import Shelf
from bandstand.ui.stage import Stage
from bandstand.ui.views import song_view
from tokenizer.errors import BandstandError

POLL_SECONDS = 0.02
HEARTBEAT_SECONDS = 5.0  # proxies close a stream that says nothing
EAGER_BARS = 3  # each is sent at once, since sound is waiting for them
LEAST_PAUSE_SECONDS = 0.25
WRITING_PER_SHOWING = 12  # so that showing a long song grow costs under a tenth of writing it
FAULT = "Something went wrong on our side. Please try again."


class Performance:
    def __init__(self, order: Order, shelf: Shelf, settings: Settings) -> None:
        self._order, self._shelf, self._settings = order, shelf, settings
        self._source = shelf.get(order.song).song if hasattr(order, "song") else None
        self._ids: dict[int, str] = {}
        self._next_showing: dict[int, float] = {}
        self._bars: dict[int, int] = {}
        self._reports: dict[int, int] = {}  # the bars written by this job, which an extended song's count is not
        self._status: dict[str, int] = {}
        self._unsent: dict[int, str] = {}  # only each take's latest, however slowly the visitor reads

    async def lines(self, stage: Stage) -> AsyncIterator[str]:
        """A JSON message a line. When nobody is reading any more, the job ends."""
        try:
            job = stage.submit(self._write)
        except BandstandError as error:
            yield _line(refusal=refusal_view(error))
            return
        try:
            yield _line(job=job.id)
            said, said_at, is_done = None, 0.0, False
            while not is_done:
                await asyncio.sleep(POLL_SECONDS)
                is_done = job.future.done()
                status = self._status | {"ahead": stage.ahead_of(job)}
                if status != said or time.monotonic() > said_at + HEARTBEAT_SECONDS:
                    said, said_at = status, time.monotonic()
                    yield _line(status=status)
                for take in sorted(self._unsent):
                    yield self._unsent.pop(take)
            if not job.future.cancelled() and (failure := job.future.exception()):
                yield _line(refusal=refusal_view(failure))
        finally:
            job.stop()

    def _write(self, stopping: threading.Event) -> None:
        began = time.monotonic()

        def on_progress(progress: bandstand.Progress) -> None:
            if stopping.is_set():
                raise bandstand.Stop
            self._follow(progress, began)

        for take, song in enumerate(self._order.run(self._source, self._settings, on_progress)):
            self._show(take, song)

    def _follow(self, progress: bandstand.Progress, began: float) -> None:
        take, takes, started = progress.take, self._order.takes, time.monotonic()
        self._bars[take] = progress.bars_done
        self._status = {"done": sum(self._bars.values()), "total": progress.bars_total * takes}
        reports = self._reports[take] = self._reports.get(take, 0) + 1
        bars_to_come = progress.bars_total - progress.bars_done
        is_due = started >= self._next_showing.get(take, 0) or (take == 0 and reports <= EAGER_BARS)
        # A retake is heard in its place in the finished song, which half of it is not.
        if not is_due or not bars_to_come or self._order.job == "retake":
            return
        song = progress.song()
        if self._order.job == "arrange":  # its song is whole from the start, and the band comes in bar by bar
            song = Song.of(first_bars(song, max(len(song.bars) - bars_to_come, 1)))
        self._show(take, song, bars_to_come, (started - began) * bars_to_come / reports)
        pause = WRITING_PER_SHOWING * takes * (time.monotonic() - started)
        self._next_showing[take] = started + max(pause, LEAST_PAUSE_SECONDS)

    def _show(self, take: int, song: Song, bars_to_come: int = 0, seconds_to_go: float = 0) -> None:
        self._ids[take], kept = self._shelf.put(song, self._ids.get(take))
        view = song_view(self._ids[take], kept, bars_to_come)
        self._unsent[take] = _line(take=take, song=view, seconds_to_go=seconds_to_go)


def refusal_view(error: BaseException) -> dict[str, str | None]:
    """What the visitor is told. A fault of ours goes to the log, and none of it to them."""
    if isinstance(error, BandstandError):
        return {"message": str(error), "field": error.field}
    logging.getLogger(__name__).error("A job failed", exc_info=error)
    return {"message": FAULT, "field": None}


def _line(**message: Any) -> str:
    return json.dumps(message, separators=(",", ":")) + "\n"
