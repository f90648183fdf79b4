"""`transcribe`: a recording's notes, on bars that follow its beat."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from bandstand.jobs.running import check_range
from bandstand.song import FASTEST_BPM, SLOWEST_BPM, Song
from bandstand.transcription.beats import find_beats
from bandstand.transcription.chords import with_chords
from bandstand.transcription.clock import empty_song
from bandstand.transcription.downbeats import band_odds, find_downbeats, tune_odds
from bandstand.transcription.drums import find_drums
from bandstand.transcription.extra import check_installed
from bandstand.transcription.network import PACKAGE
from bandstand.transcription.notes import find_notes, is_noise
from bandstand.transcription.patches import Patches
from bandstand.transcription.pitches import hear_pitches
from bandstand.transcription.recording import RATE, read_recording
from bandstand.transcription.rhythm import Rhythm, hear_rhythm, rhythm_curves
from bandstand.transcription.roles import one_at_a_time, split_roles
from bandstand.transcription.spectrum import Spectrum, frame_count, measure
from bandstand.transcription.tracks import with_tracks
from bandstand.transcription.voice import lone_voice
from bandstand.transcription.voice_beats import voice_beats
from tokenizer import song as base
from tokenizer.analysis import find_form
from tokenizer.analysis.chords import find_chords
from tokenizer.analysis.network import shipped
from tokenizer.analysis.timing import find_timing
from tokenizer.errors import BandstandError
from tokenizer.files import read_at_most
from tokenizer.limits import MAX_RECORDING_BYTES
from tokenizer.names import parse_meter
from tokenizer.theory import Meter

_FEWEST_NOTES = 4
_MARGIN_SECONDS = 0.1
_RINGING_SECONDS = 1.2  # a last note that rings this far past a bar line opens no bar
_NO_NOTES = "No notes can be heard in this recording, only noise or drums. Sing, hum or play closer to the microphone."


def transcribe(
    source: str | Path | bytes, *, bpm: float | None = None, meter: str | None = None, downbeat: float | None = None
) -> Song:
    """A WAV, FLAC, OGG or MP3 file as melody, accompaniment, bass and drums, with its chords and sections.

    `bpm`, `meter` and `downbeat` (the second at which a bar begins) correct the bars. They never move a note in time.
    """
    if bpm is not None:
        check_range(bpm, SLOWEST_BPM, FASTEST_BPM, "bpm")
    signature = parse_meter(meter) if meter else None
    check_installed()
    samples, genre = read_recording(
        source if isinstance(source, bytes) else read_at_most(source, MAX_RECORDING_BYTES + 1)
    )
    if downbeat is not None:
        check_range(downbeat, 0, round(len(samples) / RATE, 2), "downbeat")
    spectrum = measure(samples)
    if is_noise(spectrum):
        raise BandstandError(_NO_NOTES)
    parts, rhythm, with_harmony = _hear(samples, spectrum)
    pitched = np.concatenate([notes for role, notes in parts.items() if role != "drums"])
    onsets = np.concatenate([notes["start"] for notes in parts.values()])
    if rhythm:
        finder = partial(find_beats, rhythm, shipped("pulses", PACKAGE))
    else:
        finder = partial(voice_beats, pitched, frame_count(samples))
    beats = _beats(finder, onsets, bpm, signature or Meter(), downbeat)
    known = None if downbeat is None else int(np.abs(beats - downbeat).argmin())
    odds = band_odds(beats, rhythm.downbeats) if rhythm else tune_odds(beats, pitched)
    downbeats, count = find_downbeats(odds, signature.beats if signature else None, known)
    signature = signature or Meter(count, 4)
    song = empty_song(beats, downbeats, signature, max(onsets.max(), pitched["end"].max() - _RINGING_SECONDS))
    song = find_timing(with_tracks(replace(song, genre=genre), parts))
    # The rest of the analysis. The roles are known.
    song = find_form(with_harmony(song))
    return Song.of(replace(song, notices=(_notice(song, signature), *song.notices)))


def _hear(
    samples: np.ndarray, spectrum: Spectrum
) -> tuple[dict[str, np.ndarray], Rhythm | None, Callable[[base.Song], base.Song]]:
    """Each role's events, the rhythm unless a lone voice is heard, and what finds the chords once there are bars."""
    pitches = hear_pitches(samples)
    if (voice := lone_voice(samples, pitches)) is not None:
        return {"melody": one_at_a_time(_enough(voice))}, None, find_chords
    patches = Patches(pitches, spectrum)
    roles = split_roles(_enough(find_notes(patches, shipped("notes", PACKAGE))))
    rhythm = hear_rhythm(rhythm_curves(pitches, spectrum), shipped("rhythm", PACKAGE))
    return {**roles, "drums": find_drums(rhythm.drums, spectrum)}, rhythm, partial(with_chords, patches=patches)


def _enough(notes: np.ndarray) -> np.ndarray:
    if len(notes) < _FEWEST_NOTES:
        raise BandstandError(
            f"Fewer than {_FEWEST_NOTES} notes can be heard in this recording, too few to have a beat."
        )
    return notes


def _beats(
    finder: Callable[..., np.ndarray], onsets: np.ndarray, bpm: float | None, meter: Meter, downbeat: float | None
) -> np.ndarray:
    """Those among the notes: in the silence around them, the tempo simply goes on."""
    quarters = meter.quarters / meter.beats
    beats = finder(bpm and bpm / quarters, downbeat)
    if not bpm and quarters < 1 and len(beats) > 1:  # 7/8 is counted in eighths
        beats = finder(120 / np.median(np.diff(beats)), downbeat)
    times = (
        onsets if downbeat is None or not len(beats) else np.append(onsets, beats[np.abs(beats - downbeat).argmin()])
    )
    among = beats[(beats > times.min() - _MARGIN_SECONDS) & (beats < times.max() + _MARGIN_SECONDS)]
    if len(among) < 3:
        raise BandstandError("This recording's notes last fewer than three beats, too few to lay bars over.")
    return among


def _notice(song: base.Song, meter: Meter) -> str:
    tick = next((bar.tick for bar in song.bars if bar.meter == meter), 0)
    return (
        f"This was transcribed from a recording, so expect some wrong notes. It was heard in {meter} at "
        f"{Song.of(song).bpm:.0f} bpm, with its first downbeat at {song.seconds(np.array(tick)):.2f} s; "
        "all three can be corrected."
    )
