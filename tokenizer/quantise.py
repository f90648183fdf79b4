"""Turn played notes into cells, hearing through loose timing as a transcriber would."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tokenizer import grid
from tokenizer.analysis.chroma import pedal_ends
from tokenizer.frame import Frame
from tokenizer.grid import Grid, Part
from tokenizer.song import Song, Track
from tokenizer.theory import GENRES, ROLES, STEPS_PER_QUARTER

USUAL_VELOCITY = 88
# Melodies and bass lines are written in whichever octave suits their sound; the models see them in one.
REGISTERS = {grid.MELODY: 68, grid.BASS: 38}
# What it costs to hear a quarter as 16ths, triplets, 16th triplets or any step, under each of theory.FEELS.
_SPACINGS = np.array([3, 4, 2, 1])
_SPACING_COSTS = np.array([[0, 0.45, 0.55, 0.9], [0.2, 0, 0.45, 0.9], [0.15, 0.45, 0, 0.9]])
_STRUM_STEPS = 0.6
_LONGEST_PEDAL_STEPS = 48
_DURATIONS = np.array(grid.DURATIONS)
_DETACHED = np.array([3, 6, 9, 12, 18, 24, 36, 48, 72, 96, 144, 192])
_CHOP_STEPS = 1.2
_ACCENT_VELOCITY = 14
_SAME_DRUM = {35: 36, 40: 38, 57: 49, 59: 51, 82: 70}
_DRUM_OF = np.array([_SAME_DRUM.get(pitch, pitch) for pitch in range(128)])


@dataclass(frozen=True)
class Voicing:
    """How a part's cells relate to its track."""

    octave: int = 0  # semitones added for the models
    velocity: int = USUAL_VELOCITY  # that of level 0


def quantise(song: Song, frame: Frame) -> tuple[Grid, tuple[Voicing, ...]]:
    """A song's grid, with a part for each track, and how to get back from each part."""
    heard = [_quantise_track(track, frame) for track in song.tracks]
    genre = GENRES.index(song.genre)
    return Grid(genre, frame.bars, tuple(part for part, _ in heard)), tuple(voicing for _, voicing in heard)


def role_of(track: Track) -> int:
    """Only a drum kit plays drum tokens, whatever role a track has been given."""
    role = ROLES.index(track.role)
    return grid.DRUMS if track.is_drum else grid.PIANO if role == grid.DRUMS else role


def is_rare_drum(track: Track) -> np.ndarray:
    """Whether each note is a drum outside General MIDI's, for which the models have no token."""
    return track.is_drum & ~np.isin(_DRUM_OF[track.notes["pitch"]], grid.DRUM_PITCHES)


def onsets(track: Track, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """The grid bar and the step on which each note is heard to begin."""
    lines = frame.ticks / frame.ticks_per_step
    played = track.notes["tick"] / frame.ticks_per_step
    is_exact = not len(played) or np.mean(np.abs(played - np.rint(played)) * frame.ticks_per_step <= 0.5) > 0.98
    is_exact &= frame.ticks_per_step >= 1
    if not is_exact and not track.is_drum:
        played = _gather_strums(played)
    bars = np.clip(np.searchsorted(lines, played, side="right") - 1, 0, len(frame.bars) - 1)
    steps = played - lines[bars]
    if not is_exact:
        feels = np.array([bar.settings.feel for bar in frame.bars])
        steps = _snap(steps - _lag(steps), bars, feels)
    steps = np.maximum(np.rint(steps).astype(np.int64), 0)
    lengths = np.minimum(np.rint(np.diff(lines)), [bar.steps for bar in frame.bars]).astype(np.int64)
    is_early = (steps >= lengths[bars]) & (bars + 1 < len(frame.bars))
    steps = np.where(is_early, 0, np.clip(steps, 0, np.maximum(lengths[bars] - 1, 0)))
    return bars + is_early, steps


def _gather_strums(played: np.ndarray) -> np.ndarray:
    """The notes of a strummed or rolled chord begin together."""
    begins = np.diff(played, prepend=-np.inf) > _STRUM_STEPS
    first = played[begins][np.cumsum(begins) - 1]
    return np.where(played - first < 2.2, first, played)


def _lag(steps: np.ndarray) -> float:
    """How far behind the beat a whole track sits, as pads do to hide a slow attack."""
    late = (steps + 6) % STEPS_PER_QUARTER - 6
    near = late[np.abs(late) < 1.6]
    return float(np.median(near)) if len(near) >= 8 else 0.0


def _snap(steps: np.ndarray, bars: np.ndarray, feels: np.ndarray) -> np.ndarray:
    """Round each quarter's onsets to the simplest subdivision that explains them."""
    _, quarter = np.unique(bars * 8 + np.maximum(steps, 0) // STEPS_PER_QUARTER, return_inverse=True)
    snapped = np.rint(steps / _SPACINGS[:, None]) * _SPACINGS[:, None]  # (spacings, notes)
    errors = np.stack([np.bincount(quarter, error) for error in (snapped - steps) ** 2]) / np.bincount(quarter)
    costs = errors[:, quarter] + _SPACING_COSTS[feels[bars]].T
    return snapped[costs.argmin(axis=0), np.arange(len(steps))]


def _quantise_track(track: Track, frame: Frame) -> tuple[Part, Voicing]:
    role, notes = role_of(track), track.notes
    if not len(notes):
        return Part(role, track.program, ((),) * len(frame.bars)), Voicing()
    bars, steps = onsets(track, frame)
    if role == grid.DRUMS:
        pitches, octave, is_playable = _DRUM_OF[notes["pitch"]], 0, ~is_rare_drum(track)
    else:
        pitches = notes["pitch"] + frame.shifts[bars]
        octave = 12 * round((REGISTERS[role] - float(np.median(pitches))) / 12) if role in REGISTERS else 0
        pitches = pitches + octave
        is_playable = (pitches >= 0) & (pitches < 128)
    times = np.rint(frame.ticks[bars] / frame.ticks_per_step).astype(np.int64) + steps
    kept = _distinct(bars * grid.MAX_STEPS + steps, pitches, is_playable, role)
    bars, steps, pitches, times = bars[kept], steps[kept], pitches[kept], times[kept]
    velocities = notes["velocity"][kept].astype(np.float64)
    usual = round(float(np.median(notes["velocity"])))
    if role == grid.DRUMS or not len(kept):
        durations, levels = np.full(len(kept), 3), _accents(velocities - usual)
    else:
        released = notes["tick"] + notes["ticks"]
        held = np.minimum(pedal_ends(track, released), released + _LONGEST_PEDAL_STEPS * frame.ticks_per_step)
        durations = _durations(times, (held - notes["tick"])[kept] / frame.ticks_per_step, role in REGISTERS)
        levels = _levels(bars, times, velocities, usual)
    rows = list(zip(steps.tolist(), pitches.tolist(), durations.tolist(), levels.tolist(), strict=True))
    edges = np.searchsorted(bars, np.arange(len(frame.bars) + 1)).tolist()
    cells = tuple(tuple(rows[start:stop]) for start, stop in pairwise(edges))
    return Part(role, track.program, cells, track.doubles is not None), Voicing(octave, usual)


def _distinct(times: np.ndarray, pitches: np.ndarray, is_playable: np.ndarray, role: int) -> np.ndarray:
    """The notes to keep, in order: one for each time and pitch, and only the outer voice of a melody or bass."""
    keys, first = np.unique((times * 128 + pitches)[is_playable], return_index=True)
    kept = np.flatnonzero(is_playable)[first]
    if role == grid.MELODY:
        return kept[np.diff(keys // 128, append=-1) != 0]
    return kept[np.diff(keys // 128, prepend=-1) != 0] if role == grid.BASS else kept


def _durations(times: np.ndarray, played: np.ndarray, is_line: bool) -> np.ndarray:
    """Notes that end about together do so exactly, and a note that about reaches the next onset is legato."""
    starts, onset = np.unique(times, return_inverse=True)
    gaps = np.diff(starts, append=starts[-1] + 1000)[onset]
    longest = np.zeros(len(starts))
    np.maximum.at(longest, onset, played)
    played = np.where(played > np.minimum(0.65 * longest[onset], longest[onset] - 2.5), longest[onset], played)
    is_legato = (played > 0.7 * gaps) & (is_line | (played < 1.3 * gaps))
    reaching = _DURATIONS[np.maximum(np.searchsorted(_DURATIONS, gaps, side="right") - 1, 0)]
    written = np.where(played < _CHOP_STEPS, 1, _nearest(played, _DETACHED))
    return np.where(is_legato, reaching, np.minimum(written, reaching) if is_line else written)


def _nearest(values: np.ndarray, bins: np.ndarray) -> np.ndarray:
    return bins[np.searchsorted(np.sqrt(bins[:-1] * bins[1:]), values)]


def _levels(bars: np.ndarray, times: np.ndarray, velocities: np.ndarray, usual: int) -> np.ndarray:
    """Each note's level: its cell's dynamic, and its onset's accent."""
    _, onset = np.unique(times, return_inverse=True)
    velocities = (np.bincount(onset, velocities) / np.bincount(onset))[onset]
    _, first, cell, counts = np.unique(bars, return_index=True, return_inverse=True, return_counts=True)
    medians = velocities[np.lexsort((velocities, bars))][first + (counts - 1) // 2][cell]
    distance = (medians - usual) / grid.VELOCITY_PER_LEVEL
    dynamics = np.clip(np.trunc(distance + 0.3 * np.sign(distance)), grid.DYNAMICS[0], grid.DYNAMICS[-1])
    return dynamics.astype(np.int64) + _accents(velocities - medians)


def _accents(differences: np.ndarray) -> np.ndarray:
    return (np.sign(differences) * (np.abs(differences) >= _ACCENT_VELOCITY)).astype(np.int64) * grid.ACCENT_LEVELS
