"""What each of the transcriber's networks is shown of a render, and what it should answer."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks
from scipy.special import softmax

from bandstand.training import fit_chords
from bandstand.training.renders import Render
from bandstand.transcription import notes, rhythm
from bandstand.transcription.beats import proposed_pulses
from bandstand.transcription.chords import HELD_FRAMES, heard_chroma, maybe_held
from bandstand.transcription.patches import Patches
from bandstand.transcription.pitches import onset_seconds
from bandstand.transcription.pulses import pulse_rows
from bandstand.transcription.roles import split_roles
from bandstand.transcription.spectrum import FRAME_RATE, LOWEST_KEY
from bandstand.transcription.tracks import with_tracks
from tokenizer.analysis.chords import played_scores
from tokenizer.analysis.chroma import LONGEST_PEDAL_BEATS, beat_chroma, pedal_ends, pitched_tracks
from tokenizer.analysis.network import Weights
from tokenizer.analysis.timing import beat_grid

Lesson = tuple[np.ndarray, np.ndarray]  # rows of inputs and of targets
_EARLIEST, _LATEST = -0.06, 0.11  # seconds from a note's start to a stroke that is its own; pads speak late
_COLUMNS = {"melody": 1, "bass": 2}  # of the targets
_HELD_PATCHES, _SHORTEST_FRAMES = 700, 8
_WEAK_STROKE, _WEAK_SHARE = 0.33, 0.4
_BEAT_FRAMES, _HIT_FRAMES = 2.2, 1.2  # the spread of a target
_FEWEST_BEATS, _NEAR_FRAMES, _WRONG_PULSE = 8, 6, 0.8


def note_lesson(render: Render, rng: np.random.Generator) -> Lesson:
    """For each stroke: whether it is a note, the melody's, the bass's, and by how many frames it is late."""
    frames, keys = notes.strokes(render.pitches)
    # Each key has a stretch of time of its own, so that one search finds a stroke near in both.
    places = 1e3 * (keys + LOWEST_KEY) + onset_seconds(frames)
    order, targets = places.argsort(), np.zeros((len(places), 4), np.float32)
    for track in (track for track in render.song.tracks if not track.is_drum and not track.is_effect and len(places)):
        true = 1e3 * track.notes["pitch"] + render.seconds(track.notes["tick"])
        near = order[(np.searchsorted(places[order], true)[:, None] - [0, 1]).clip(0, len(places) - 1)]
        nearest = near[np.arange(len(true)), np.abs(places[near] - true[:, None]).argmin(axis=1)]
        late = places[nearest] - true
        own = (late > _EARLIEST) & (late < _LATEST)
        targets[nearest[own], 3] = late[own] * FRAME_RATE
        targets[nearest[own], 0] = targets[nearest[own], _COLUMNS.get(track.role, 0)] = 1
    is_weak = render.pitches.struck[frames, keys] < _WEAK_STROKE
    chosen = np.flatnonzero(~is_weak | (rng.random(len(places)) < _WEAK_SHARE))
    return _patches(render).rows(frames[chosen], keys[chosen]).astype(np.float16), targets[chosen]


def held_lesson(render: Render, rng: np.random.Generator) -> Lesson:
    """For some keys and moments: how much of the time the backing, the melody and the bass hold them."""
    song, roll = render.song, np.zeros((len(render.pitches.sounding), 128, 3), np.float32)
    for track in pitched_tracks(song):
        released = track.notes["tick"] + track.notes["ticks"]
        ends = np.minimum(pedal_ends(track, released), released + LONGEST_PEDAL_BEATS * song.ticks_per_quarter)
        spans = np.rint(FRAME_RATE * render.seconds(np.array([track.notes["tick"], ends]))).astype(int).clip(0)
        for start, stop, pitch in zip(*spans, track.notes["pitch"], strict=True):
            roll[start : max(stop, start + _SHORTEST_FRAMES), pitch, _COLUMNS.get(track.role, 0)] = 1
    frames, keys = rng.permutation(np.array(maybe_held(render.pitches)), axis=1)[:, :_HELD_PATCHES]
    shares = uniform_filter1d(roll, HELD_FRAMES, axis=0)[frames, keys + LOWEST_KEY].clip(0, 1)
    return _patches(render).rows(frames, keys).astype(np.float16), shares


def rhythm_lesson(render: Render) -> Lesson:
    """For each frame: its nearness to a beat, a downbeat and a hit of each drum."""
    curves, song = rhythm.rhythm_curves(render.pitches, render.spectrum), render.song

    def nearness(ticks: np.ndarray, spread: float) -> np.ndarray:
        away = np.abs(np.arange(len(curves))[:, None] - FRAME_RATE * render.seconds(ticks)).min(axis=1, initial=99)
        return np.exp(-0.5 * (away / spread) ** 4)

    hits = np.concatenate([track.notes[: len(track.notes) * track.is_drum] for track in song.tracks])
    pulses = [nearness(ticks, _BEAT_FRAMES) for ticks in (beat_grid(song)[0], song.bar_ticks)]
    drums = [nearness(hits["tick"][np.isin(hits["pitch"], sounds)], _HIT_FRAMES) for sounds in rhythm.DRUMS.values()]
    return curves.astype(np.float16), np.column_stack([*pulses, *drums]).astype(np.float16)


def pulse_lessons(lesson: Lesson, rhythm_weights: Weights) -> Iterator[Lesson]:
    """From a rhythm lesson: its true pulse and the wrong ones that are proposed, with whether each beat is right."""
    curves, targets = (part.astype(np.float32) for part in lesson)
    true = find_peaks(targets[:, 0], 0.5)[0]
    if len(true) < _FEWEST_BEATS:
        return
    heard = rhythm.hear_rhythm(curves, rhythm_weights)
    for beats in (true, *proposed_pulses(heard.beats)):
        is_inside = (beats >= true[0] - _NEAR_FRAMES) & (beats <= true[-1] + _NEAR_FRAMES)
        steps = np.gradient(np.interp(beats, true, np.arange(len(true))))  # in true beats
        is_right = (np.abs(beats[:, None] - true).min(axis=1) <= _NEAR_FRAMES) & (np.abs(steps - 1) < 0.25)
        if is_inside.sum() > 3 and (beats is true or is_right[is_inside].mean() < _WRONG_PULSE):
            yield pulse_rows(heard, beats)[is_inside].astype(np.float16), is_right[is_inside, None].astype(np.float16)


def chord_lesson(render: Render, note_weights: Weights, held_weights: Weights) -> fit_chords.Example:
    """The notes that are heard, on the song's own bars and under its own chords."""
    song, patches = render.song, _patches(render)
    heard = notes.find_notes(patches, note_weights)
    heard = heard[heard["start"] < render.seconds(song.bar_ticks[-1] - 1)]
    for edge in ("start", "end"):
        heard[edge] -= render.offset
    beats = render.seconds(beat_grid(song)[0])
    chords = [chord for bar in song.bars for chord in bar.chords]
    known = [chord if seconds >= 0 else None for chord, seconds in zip(chords, beats, strict=False)]
    example = fit_chords.example(with_tracks(song, split_roles(heard)), known)
    odds = softmax(played_scores(song, beat_chroma(song)).chords, axis=1).astype(np.float32)
    return replace(example, heard=heard_chroma(beats, patches, held_weights), odds=odds)


def _patches(render: Render) -> Patches:
    return Patches(render.pitches, render.spectrum)
