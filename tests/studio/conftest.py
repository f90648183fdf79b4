"""One studio on loopback for all of these tests, and a way to hold a job at a bar."""

import threading

import httpx
import mido
import pytest

import bandstand
from bandstand.ui import launch
from bandstand.ui.settings import Settings

PATIENCE = 120  # seconds; nothing waits this long unless it has failed


@pytest.fixture(scope="package")
def studio(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GRADIO_TEMP_DIR", str(tmp_path_factory.mktemp("gradio")))
        patch.delenv("GRADIO_SERVER_NAME", raising=False)
        page = launch(Settings(max_cells=600, most_waiting=3, file_seconds=8), prevent_thread_lock=True, quiet=True)
        yield page
        page.close(verbose=False)


@pytest.fixture
def http(studio):
    with httpx.Client(base_url=studio.local_url, timeout=PATIENCE, trust_env=False) as client:
        yield client


class Hold:
    """Makes the real `compose` dawdle from a bar on, until it is stopped or released, so that no test races it."""

    def __init__(self):
        self.bar = 4
        self.reached, self.released, self.stopped = threading.Event(), threading.Event(), threading.Event()
        self._compose = bandstand.compose

    def compose(self, *args, progress, **kwargs):
        def dawdle(report):
            try:
                progress(report)
                while report.bars_done == self.bar and not self.stopped.is_set() and not self.released.wait(0.05):
                    self.reached.set()
                    progress(report)
            except bandstand.Stop:
                self.stopped.set()
                raise

        return self._compose(*args, progress=dawdle, **kwargs)

    def wait(self, event):
        assert getattr(self, event).wait(PATIENCE), f"the job was never {event}"


@pytest.fixture
def hold(monkeypatch):
    hold = Hold()
    monkeypatch.setattr(bandstand, "compose", hold.compose)
    yield hold
    hold.released.set()


@pytest.fixture(scope="package")
def tune(tmp_path_factory):
    """A MIDI file from elsewhere, with no plan: eight bars of C G Am F, and markup in a track's name."""

    def part(name, channel, program, notes_of):
        track = mido.MidiTrack([mido.MetaMessage("track_name", name=name)])
        track.append(mido.Message("program_change", channel=channel, program=program))
        for beat in range(32):
            chord = [(60, 64, 67), (59, 62, 67), (57, 60, 64), (57, 60, 65)][beat // 4 % 4]
            notes = notes_of(beat, chord, (36, 43, 45, 41)[beat // 4 % 4])
            track += [mido.Message("note_on", channel=channel, note=note, velocity=90) for note in notes]
            track += [mido.Message("note_off", channel=channel, note=n, time=480 * (n == notes[0])) for n in notes]
        return track

    parts = [
        part("Melody", 0, 73, lambda beat, chord, root: [chord[beat % 3] + 12]),
        part("<b>../Keys</b>", 1, 0, lambda beat, chord, root: chord),
        part("Bass", 2, 33, lambda beat, chord, root: [root]),
    ]
    path = tmp_path_factory.mktemp("tunes") / "My tune.MID"
    mido.MidiFile(ticks_per_beat=480, tracks=parts).save(path)
    return path
