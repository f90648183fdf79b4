"""From the click to the first sound, in the real page in Chromium, served on loopback."""

from __future__ import annotations

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import psutil

from bandstand.bench.everyday import COMMAND
from bandstand.bench.setting import BPM, WARM_UP_BARS, Models, Row, chart
from tokenizer.errors import BandstandError

if TYPE_CHECKING:
    from playwright.sync_api import Browser

_LOOPBACK = "127.0.0.1"
_PATIENCE_SECONDS = 120
_BAR_SECONDS = 4 * 60 / BPM
_BARS_HEARD_AFTER = 3
_AUDIBLE_GAP_SECONDS = 0.001
_WHAT = "Click to first sound, 64 bars, warm"


def first_sound(models: Models) -> Iterator[Row]:
    if not find_spec("playwright"):
        yield Row(_WHAT, "skipped: needs `pip install playwright`, and Chromium")
        return
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = shutil.which("chromium") or playwright.chromium.executable_path
        if not Path(chromium).exists():
            yield Row(_WHAT, "skipped: needs Chromium, as from `playwright install chromium`")
            return
        browser = playwright.chromium.launch(executable_path=chromium)
        with _server(models) as (url, process, launch_seconds):
            _compose(browser, url, bars=WARM_UP_BARS, bars_heard=0)
            sound, finished, gap = _compose(browser, url, bars=64, bars_heard=_BARS_HEARD_AFTER)
            resident = process.memory_info().rss
    yield Row(
        _WHAT,
        f"{sound:.2f} s, then {1000 * gap:.0f} ms of gaps",
        f"{finished:.2f} s: the finished song, from the same click",
        f"{sound / finished:.2f}x",
        "at most 0.25x or 2 s, no gap",
        sound <= max(finished / 4, 2) and gap < _AUDIBLE_GAP_SECONDS,
    )
    yield Row("Launch to serving the page", f"{launch_seconds:.1f} s", target="10 s", is_met=launch_seconds <= 10)
    yield Row("The server's resident memory", f"{resident / 1e6:.0f} MB", target="1,500 MB", is_met=resident < 1.5e9)


def gap_seconds(bar_lines: Sequence[float], bar_seconds: float) -> float:
    """How far, in all, the bars began from a steady beat. A silent bar schedules no sound, and is no gap."""
    bars = np.diff(sorted(bar_lines)) / bar_seconds
    return float(np.abs(bars - bars.round()).sum() * bar_seconds)


def _compose(browser: Browser, url: str, bars: int, bars_heard: int) -> tuple[float, float, float]:
    """Seconds from the click to the first sound and to the finished song, and of gaps until some bars after that."""
    with browser.new_page() as page:
        page.set_default_timeout(1000 * _PATIENCE_SECONDS)
        page.add_init_script(path=Path(__file__).with_name("listener.js"))
        page.goto(url)
        form = page.locator("#compose")
        form.locator(".section").first.wait_for()
        form.locator("summary").click()
        for name, value in {"structure": chart(bars), "bpm": str(BPM), "seed": "1"}.items():
            form.locator(f"[name={name}]").fill(value)
        with page.expect_event("requestfinished", lambda request: request.url.endswith("/jobs")):
            form.get_by_role("button", name="Compose", exact=True).click()
        finished = page.evaluate("performance.now()")
        page.wait_for_function("listener.firstSound")
        page.wait_for_timeout(1000 * bars_heard * _BAR_SECONDS)
        heard: dict[str, Any] = page.evaluate("listener")
    since = heard["clicked"]
    return (heard["firstSound"] - since) / 1000, (finished - since) / 1000, gap_seconds(heard["barLines"], _BAR_SECONDS)


@contextmanager
def _server(models: Models) -> Iterator[tuple[str, psutil.Process, float]]:
    """`bandstand serve`: its address, its process, and the seconds until it answered."""
    with socket.create_server((_LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    chosen = {f"BANDSTAND_{kind.upper()}": source or "" for kind, source in vars(models).items()}
    environment = {**os.environ, **chosen, "GRADIO_SERVER_NAME": _LOOPBACK}
    began = time.perf_counter()
    with subprocess.Popen(
        [*COMMAND, "serve", "--port", str(port)], env=environment, stdout=subprocess.DEVNULL
    ) as server:
        try:
            while not _answers(port):
                if server.poll() is not None or time.perf_counter() > began + _PATIENCE_SECONDS:
                    raise BandstandError("The studio did not start, so the page cannot be timed.")
                time.sleep(0.05)
            yield f"http://{_LOOPBACK}:{port}/", psutil.Process(server.pid), time.perf_counter() - began
        finally:
            server.kill()


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_LOOPBACK, port)) == 0
