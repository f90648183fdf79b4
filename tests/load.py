"""A bounded load test: start the studio on loopback, and have eight visitors send it mixed requests.

Run `python tests/load.py`. It prints a table, and exits with 1 if any request failed.
"""

import hashlib
import json
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import httpx
import psutil
from gradio_client import Client, handle_file

VISITORS, REQUESTS, ROUNDS = 8, 200, 4
SEEDS = range(4)
CHART = {"job": "compose", "structure": "[Verse (8)] C G Am F", "tracks": ["melody", "piano", "bass", "drums"]}


class Visitor:
    """Each method is one kind of request, and raises unless it is answered as it should be."""

    def __init__(self, url, tune, alone):
        self.url, self.tune, self.alone = url, tune, alone
        self.http = httpx.Client(base_url=url + "studio/", timeout=300, trust_env=False)

    def compose(self, seed):
        self._same_as_alone("compose", seed, self._job(CHART | {"seed": seed}))

    def cover(self, seed):
        self._same_as_alone("cover", seed, self._job({"job": "cover", "song": self._upload(), "seed": seed}))

    def retake(self, seed):
        order = {"job": "retake", "song": self._upload(), "bars": "3-4", "seed": seed}
        self._same_as_alone("retake", seed, self._job(order))

    def listen(self, _):
        song = self._upload()
        for bar in range(4):
            assert self.http.get(f"songs/{song}/bars/{bar}").content.startswith(b"fLaC")
        assert self.http.post(f"songs/{song}/download", json={"kind": "wav"}).content.startswith(b"RIFF")

    def endpoint(self, _):
        client = Client(self.url, verbose=False, download_files=False, analytics_enabled=False)
        try:
            assert len(client.predict(handle_file(self.tune), api_name="/analyze")["bars"]) == 8
        finally:
            client.close()

    def bad(self, seed):
        mistake = [{"structure": "[Verse] C Hx7"}, {"bpm": "fast"}, {"structure": "verse 32 x60", "takes": 4}, None][
            seed
        ]
        answer = self.http.post("jobs", json=CHART | mistake) if mistake else self.http.post("songs", content=b"words")
        last = json.loads(answer.text.splitlines()[-1])
        assert "went wrong" not in last.get("refusal", last)["message"]

    def abandoned(self, seed):
        """A long song, left while it waits or once its first bar has come."""
        with self.http.stream("POST", "jobs", json=CHART | {"structure": "verse 32 x12"}) as response:
            awaited = "song" if seed % 2 else "job"
            assert any(awaited in json.loads(line) for line in response.iter_lines())

    def _upload(self):
        return self.http.post("songs", content=self.tune.read_bytes()).json()["id"]

    def _job(self, order):
        messages = map(json.loads, self.http.post("jobs", json=order).text.splitlines())
        song = [message["song"] for message in messages if "song" in message][-1]
        return self.http.post(f"songs/{song['id']}/download", json={"kind": "mid"}).content

    def _same_as_alone(self, kind, seed, midi):
        assert midi.startswith(b"MThd")
        digest = hashlib.sha256(midi).digest()
        assert self.alone.setdefault((kind, seed), digest) == digest, "a seed gave another song than it did alone"
        if not self.tune.exists():
            self.tune.write_bytes(midi)


@contextmanager
def server(folder):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    settings = {"GRADIO_SERVER_NAME": "127.0.0.1", "GRADIO_SERVER_PORT": str(port), "GRADIO_SHARE": "False"}
    folders = {"TMPDIR": str(folder), "GRADIO_TEMP_DIR": str(folder)}
    process = subprocess.Popen(
        [sys.executable, Path(__file__).parents[1] / "app.py"], env=os.environ | settings | folders
    )
    try:
        url = f"http://127.0.0.1:{port}/"
        with httpx.Client(transport=httpx.HTTPTransport(retries=8), timeout=60, trust_env=False) as patient:
            patient.get(url).raise_for_status()
        yield url, psutil.Process(process.pid)
    finally:
        process.terminate()
        process.wait()


def main():
    mix = ["compose"] * 3 + ["cover", "retake", "listen", "endpoint", "bad", "bad", "abandoned"]
    chance = random.Random(0)
    requests = [(kind, chance.choice(SEEDS)) for kind in mix * (REQUESTS // len(mix))]
    chance.shuffle(requests)
    seconds, failures, alone = defaultdict(list), [], {}
    with (
        tempfile.TemporaryDirectory() as theirs,
        tempfile.TemporaryDirectory() as ours,
        server(theirs) as (url, process),
    ):

        def send(request):
            visitor, began = Visitor(url, Path(ours, "tune.mid"), alone), time.monotonic()
            try:
                getattr(visitor, request[0])(request[1])
            except Exception as error:
                failures.append(f"{request}: {error!r}")
            visitor.http.close()
            return request[0], time.monotonic() - began

        def measure(when):
            disk = sum(path.stat().st_size for path in Path(theirs).rglob("*") if path.is_file())
            print(f"{when}: {process.memory_info().rss >> 20} MB resident, {disk >> 10} kB on disk", flush=True)

        for kind in ("compose", "cover", "retake", "listen", "endpoint"):
            for seed in SEEDS:
                send((kind, seed))
        measure("Alone")
        began, size = time.monotonic(), REQUESTS // ROUNDS
        with ThreadPoolExecutor(VISITORS) as visitors:
            for done in range(size, REQUESTS + 1, size):
                for kind, taken in visitors.map(send, requests[done - size : done]):
                    seconds[kind].append(taken)
                measure(f"After {done} requests")
        print(f"{REQUESTS} requests in {time.monotonic() - began:.0f} s, {len(failures)} failed", *failures, sep="\n")
    for kind, times in sorted(seconds.items()):
        print(f"| {kind} | {len(times)} | {median(times):.2f} s | {max(times):.2f} s |")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
