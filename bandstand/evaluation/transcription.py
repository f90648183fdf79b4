"""How well real songs are heard back from their synthesised sound."""

from __future__ import annotations

import io
import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from mir_eval.util import match_events

from bandstand.evaluation.figures import Row, Target, average, mean, means
from bandstand.evaluation.real import band
from bandstand.evaluation.trial import Trial
from bandstand.jobs.parts import first_bars
from bandstand.sound.band import Band
from bandstand.sound.mix import mix, write_audio
from bandstand.sound.synth import Synth, small_font, synth_for
from bandstand.transcription.extra import check_installed
from bandstand.transcription.rhythm import DRUMS, HAT, KICK, SNARE
from bandstand.transcription.transcribe import transcribe
from tokenizer.analysis.timing import beat_grid
from tokenizer.errors import BandstandError
from tokenizer.names import METERS
from tokenizer.song import Song, Track
from tokenizer.theory import NO_CHORD, QUALITIES, Chord

_NOTE_SECONDS, _BEAT_SECONDS = 0.05, 0.07  # mir_eval's tolerances
_RIGHT_GRID = 0.9  # with worse beats or downbeats, a user would correct them
_VOICE_SECONDS, _FEWEST_VOICE_NOTES = 90, 20
_TARGETS = {
    "Pitched-note onset F1": 0.6,
    "Beat F": 0.9,
    "Downbeat F": 0.75,
    "Chord root and quality, share of beats": 0.8,
    "Chord root and major or minor, share of beats": None,
    "Melody F1": None,
    "Bass F1": None,
    "Kick, snare and cymbal F1": None,
}


def evaluate(trial: Trial) -> list[Row]:
    check_installed()
    synth, songs = synth_for(small_font()), trial.real.first(trial.count(100, 3))
    free, told, alone = [], [], []
    for song in songs:
        free.append(scores(song, _heard(sound := rendered(song, synth))))
        is_on_grid = min(free[-1]["Beat F"], free[-1]["Downbeat F"]) >= _RIGHT_GRID
        told.append(free[-1] if is_on_grid else scores(song, _heard(sound, song)))
        if voice := lone_line(song):
            heard = _heard(rendered(voice, synth))
            alone.append(_f_measure(_notes(voice, voice.tracks), _notes(heard, heard.tracks) if heard else np.empty(0)))
        trial.on_song()
    figures, corrected = means(free), means(told)
    rows = [
        Row(name, figures.get(name), {"corrected": corrected.get(name)}, target=Target(least) if least else None)
        for name, least in _TARGETS.items()
    ]
    return [*rows, Row("Note F1 on a single voice", mean(alone), {}, target=Target(0.8))]


def rendered(song: Song, synth: Synth) -> bytes:
    write_audio(mix(Band(song, synth)), sound := io.BytesIO(), "wav")
    return sound.getvalue()


def lone_line(song: Song) -> Song | None:
    """The top voice of the melody in the song's opening, with no bends or pedal."""
    song = band(first_bars(song, int(np.searchsorted(song.seconds(song.bar_ticks), _VOICE_SECONDS))), ["melody"])
    if not song.tracks:
        return None
    (track,) = song.tracks
    notes = np.sort(track.notes, order=["tick", "pitch"])
    notes = notes[np.diff(notes["tick"], append=1 << 40) > song.ticks_per_quarter / 12]
    notes["ticks"][:-1] = np.minimum(notes["ticks"][:-1], np.diff(notes["tick"]))
    line = replace(track, notes=notes, controls=track.controls[:0], bends=track.bends[:0])
    return replace(song, tracks=(line,)) if len(notes) >= _FEWEST_VOICE_NOTES else None


def scores(song: Song, heard: Song | None) -> dict[str, float]:
    """A song that was refused scores 0."""
    if heard is None:
        return dict.fromkeys(_TARGETS, 0.0)
    onsets = np.concatenate([song.seconds(track.notes["tick"]) for track in song.tracks])

    def among_notes(seconds: np.ndarray) -> np.ndarray:
        return seconds[(seconds > onsets.min() - _BEAT_SECONDS) & (seconds < onsets.max() + _BEAT_SECONDS)]

    both = song, heard
    beats = [each.seconds(beat_grid(each)[0]) for each in both]
    true, found = ([chord for bar in each.bars for chord in bar.chords] for each in both)
    at = (np.searchsorted(beats[1], (beats[0][:-1] + beats[0][1:]) / 2) - 1).clip(0, len(found) - 1)
    pairs = [(chord, found[index]) for chord, index in zip(true, at, strict=True) if chord != NO_CHORD]

    def notes_f(*roles: str) -> float:
        true, found = (_notes(each, (t for t in each.tracks if t.role in roles)) for each in both)
        return _f_measure(true, found)

    def times_f(true: np.ndarray, found: np.ndarray) -> float:
        return _f_measure(among_notes(true), among_notes(found), _BEAT_SECONDS)

    values = (
        notes_f("melody", "piano", "guitar", "bass", "strings"),
        times_f(*beats),
        times_f(song.seconds(song.bar_ticks), heard.seconds(heard.bar_ticks)),
        average([(a.root, a.quality) == (b.root, b.quality) for a, b in pairs]),
        average([_triad(a) == _triad(b) for a, b in pairs]),
        notes_f("melody"),
        notes_f("bass"),
        notes_f("drums"),
    )
    return dict(zip(_TARGETS, values, strict=True))


def _triad(chord: Chord) -> tuple[int, bool] | None:
    """Its root, and whether it has a minor third."""
    return None if chord == NO_CHORD else (chord.root, 3 in QUALITIES[chord.quality])


def _heard(sound: bytes, like: Song | None = None) -> Song | None:
    """With the tempo, the meter and the downbeat of the middle bar of `like`, as a user would correct them."""
    corrections: dict = {}
    if like:
        bar = like.bars[len(like.bars) // 2]
        corrections = {"bpm": bar.bpm, "downbeat": float(like.seconds(np.array(bar.tick)))}
        corrections["meter"] = str(bar.meter) if str(bar.meter) in METERS else None
    try:
        return transcribe(sound, **corrections)
    except BandstandError:
        return None


def _notes(song: Song, tracks: Iterable[Track]) -> np.ndarray:
    """Onsets in seconds, each pitch on a stretch of its own. A unison counts once."""
    rows = [np.empty(0)]
    for track in (track for track in tracks if not track.is_effect):
        seconds, pitches = song.seconds(track.notes["tick"]), track.notes["pitch"]
        groups = [(drum, DRUMS[drum]) for drum in (KICK, SNARE, HAT) if track.is_drum]
        rows += [1e4 * drum + seconds[np.isin(pitches, sounds)] for drum, sounds in groups] or [1e4 * pitches + seconds]
    notes = np.sort(np.concatenate(rows))
    return notes[np.diff(notes, prepend=-1) > _NOTE_SECONDS]


def _f_measure(true: np.ndarray, found: np.ndarray, tolerance: float = _NOTE_SECONDS) -> float:
    return 2 * len(match_events(true, found, tolerance)) / (len(true) + len(found)) if len(true) else math.nan
