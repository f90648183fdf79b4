"""/compose, /cover and /analyze, for gradio_client. They share the page's queue and limits."""

import io
import threading
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from typing import Any

import gradio as gr
from gradio.processing_utils import save_bytes_to_cache
from gradio.utils import get_upload_folder
from pydantic import ValidationError

import bandstand
from bandstand.song import Song
from bandstand.sound.band import Band
from bandstand.ui.downloads import check_length, file_name
from bandstand.ui.orders import Compose, Corrections, Cover, Order, refusal
from bandstand.ui.settings import Settings
from bandstand.ui.stage import Stage
from bandstand.ui.uploads import open_upload
from tokenizer.errors import BandstandError

CHECK_SECONDS = 0.5  # Gradio notices that a caller has gone only when a function yields
# Not gr.skip(): after an update, Gradio copies the component, and never deletes the files that the copy serves.
NOTHING_YET = (None, None, None)


class Endpoints:
    def __init__(self, stage: Stage, settings: Settings) -> None:
        self._stage, self._settings = stage, settings

    def add_to_page(self) -> None:
        """Their components are never shown: they give the arguments their types."""

        def texts(*labels: str) -> list[Any]:
            return [gr.Textbox("", label=label) for label in labels]

        with gr.Column(visible=False):
            midi, seed = (
                gr.File(label="MIDI file or recording", type="binary"),
                gr.Number(None, label="Seed", precision=0),
            )
            audio, plan = gr.Checkbox(True, label="Render audio"), gr.JSON(label="Plan")
            results = [gr.File(label="MIDI file"), gr.File(label="Audio"), plan]
            chart = [*texts("Structure", "Chords", "Genre"), gr.Number(None, label="Tempo")]
            composing = [*chart, *texts("Key", "Meter", "Feel", "Tracks"), seed, audio]
            covering = [midi, gr.Textbox("melody", label="Keep"), gr.Number(0.5, label="Closeness"), seed, audio]
            for function, inputs, outputs in (
                (self.compose, composing, results),
                (self.cover, covering, results),
                (self.analyze, [midi], [plan]),
            ):
                gr.Button().click(function, inputs, outputs, api_name=function.__name__, concurrency_limit=4)

    def compose(
        self,
        structure: str = "",
        chords: str = "",
        genre: str = "",
        bpm: float | None = None,
        key: str = "",
        meter: str = "",
        feel: str = "",
        tracks: str = "",
        seed: int | None = None,
        audio: bool = True,
    ) -> Iterator[Any]:
        """Write a song from a chart; anything may be left open. Returns MIDI, Ogg audio and the song's plan."""
        with _refusals():
            chart = {"structure": structure, "chords": chords, "key": key, "meter": meter}
            band = {"genre": genre, "bpm": bpm, "feel": feel, "tracks": tracks}
            order = Compose.model_validate(chart | band | {"seed": seed})
            yield from self._perform(order, None, audio)

    def cover(
        self, midi: bytes, keep: str = "melody", closeness: float = 0.5, seed: int | None = None, audio: bool = True
    ) -> Iterator[Any]:
        """Rewrite every track of a MIDI file or recording but those in `keep`. Returns MIDI, Ogg audio and a plan."""
        with _refusals():
            order = Cover(keep=(keep or "").strip() or [], closeness=closeness, seed=seed)
            yield from self._perform(order, self._opened(midi), audio)

    def analyze(self, midi: bytes) -> dict[str, Any]:
        """The key, roles, chords and sections of a MIDI file or a recording."""
        with _refusals():
            return _plan(self._opened(midi))

    def _opened(self, data: bytes | None) -> Song:
        return open_upload(io.BytesIO(data or b""), self._stage, Corrections())[0]

    def _perform(self, order: Order, source: Song | None, has_audio: bool) -> Iterator[Any]:
        def write(stopping: threading.Event) -> tuple[Song, bytes | None]:
            def on_progress(_: Any) -> None:
                if stopping.is_set():
                    raise bandstand.Stop

            [song] = order.run(source, self._settings, on_progress)
            if not has_audio or stopping.is_set():
                return song, None
            check_length(Band(song), "ogg", self._settings.download_minutes)
            return song, song.to_bytes("ogg")

        yield NOTHING_YET  # Gradio can close a cancelled generator only once it has yielded
        job = self._stage.submit(write)
        try:
            while not wait([job.future], CHECK_SECONDS).done:
                yield NOTHING_YET
        finally:
            job.stop()
        song, audio = job.future.result()
        yield _cached(song, song.to_bytes(), "mid"), audio and _cached(song, audio, "ogg"), _plan(song)


def _plan(song: Song) -> dict[str, Any]:
    return song.to_dict() | {"chart": song.chart(), "notices": song.notices, "seed": song.settings.get("seed")}


def _cached(song: Song, data: bytes, ending: str) -> str:
    """Straight into Gradio's own folder, where it expires."""
    return save_bytes_to_cache(data, file_name(song, "", ending), get_upload_folder())


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except (BandstandError, ValidationError) as error:
        message = str(error if isinstance(error, BandstandError) else refusal(error))
        raise gr.Error(message, print_exception=False) from error
