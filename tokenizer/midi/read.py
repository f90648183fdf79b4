"""A MIDI file as a Song."""

from pathlib import Path

import numpy as np
from symusic import Score

from tokenizer.errors import BandstandError
from tokenizer.song import BEND, CONTROL, NOTE, Bar, Section, Song, Track
from tokenizer.theory import NO_CHORD, Meter


def _records(columns: dict, dtype: np.dtype, *names: str) -> np.ndarray:
    records = np.empty(len(columns["time"]), dtype)
    for field, name in zip(dtype.names or (), names, strict=True):
        records[field] = columns[name]
    return records[np.argsort(records["tick"], kind="stable")]


def read_midi(source: str | Path | bytes) -> Song:
    """Read a file, or its bytes."""
    try:
        score = Score.from_midi(source if isinstance(source, bytes) else Path(source).read_bytes(), sanitize_data=True)
    except (OSError, RuntimeError, ValueError) as error:
        raise BandstandError(f"This file cannot be read: {error}") from error
    tracks = tuple(
        Track(
            track.name,
            track.program,
            track.is_drum,
            _records(track.notes.numpy(), NOTE, "time", "duration", "pitch", "velocity"),
            "drums" if track.is_drum else "piano",
            _records(track.controls.numpy(), CONTROL, "time", "number", "value"),
            _records(track.pitch_bends.numpy(), BEND, "time", "value"),
            tuple((lyric.time, lyric.text) for lyric in track.lyrics),
        )
        for track in score.tracks
        if len(track.notes)
    )
    if not tracks or score.tpq <= 0:
        raise BandstandError("This file has no notes.")
    end = max(int((track.notes["tick"] + np.maximum(track.notes["ticks"], 1)).max()) for track in tracks)
    tempos = sorted(({0: 500_000} | {tempo.time: tempo.mspq for tempo in score.tempos if tempo.mspq > 0}).items())
    meters = {0: Meter()} | {m.time: Meter(m.numerator, m.denominator) for m in score.time_signatures if m.numerator}
    starts = sorted(tick for tick in meters if tick < end)
    tempo_ticks = np.array([tick for tick, _ in tempos])
    bars: list[Bar] = []
    for tick, change in zip(starts, [*starts[1:], 2**62], strict=True):
        meter = meters[tick]
        while tick < min(change, end):
            ticks = max(1, round(meter.quarters * score.tpq))
            if tick + ticks > change:
                ticks = change - tick
                meter = Meter(max(1, round(ticks / score.tpq * meter.denominator / 4)), meter.denominator)
            bpm = 6e7 / tempos[np.searchsorted(tempo_ticks, tick, "right") - 1][1]
            bars.append(Bar(tick, ticks, meter, bpm, (NO_CHORD,) * meter.beats))
            tick += ticks
            if len(bars) > 2000:
                raise BandstandError("This file is longer than 2,000 bars.")
    markers = tuple((marker.time, marker.text) for marker in score.markers)
    return Song(score.tpq, tracks, tuple(bars), (Section("Song", "verse", 0, len(bars)),), tuple(tempos), markers)
