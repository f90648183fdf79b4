"""Describes each bar by the cues that tell a listener where a section starts and what kind it is.

The cues are the bar's place in the song; who plays, how busily and how loudly; crashes and fills; the melody's height,
breaths and long notes; the chords' degrees; how much changes at the bar line; and where repeats start and end.
"""

from __future__ import annotations

import numpy as np

from tokenizer.analysis.lines import note_bars
from tokenizer.analysis.repeats import SLOTS, Likeness, ahead, around, behind, note_slots, onset_grid, tune_pitches
from tokenizer.song import Song
from tokenizer.theory import NO_CHORD, ROLES

_KIT = ((49, 52, 55, 57), (41, 43, 45, 47, 48, 50), (38, 40), (37,), (46, 51, 53, 59), (39, 54))
_VOICES = (52, 53, 54, 85, 91)  # programs


def bar_cues(song: Song, bars: range, alike: Likeness) -> tuple[np.ndarray, list[np.ndarray]]:
    """The section network's rows, one for each of `bars`, and its links."""
    part = slice(bars.start, bars.stop)
    overall = alike.overall
    columns = [
        *_band(song, part),
        *_kit(song, part),
        *_tune(song, part),
        *_harmony(song, part),
        *(_novelty(matrix, reach) for matrix in alike.kinds for reach in (1, 4)),
        *(cue for matrix in (overall, alike.chords, alike.tune) for cue in _repetition(matrix)),
    ]
    return np.stack(columns, axis=1).astype(np.float32), _links(overall)


def _links(overall: np.ndarray) -> list[np.ndarray]:
    """The bars one and four away, the four on either side, and the bars that repeat this one."""
    lag = _lags(len(overall))
    repeats = np.exp(15 * (around(overall) * 0.5 + (ahead(overall, 4) + behind(overall, 4)) * 0.25 - 0.7))
    repeats *= np.abs(lag) > 3
    repeats /= repeats.sum(axis=1, keepdims=True) + 1
    reaches = [lag == -1, lag == 1, (np.abs(lag) == 4) | (np.abs(lag) == 8)]
    windows = [((lag < 0) & (lag >= -6)) / np.float32(6), ((lag > 0) & (lag <= 6)) / np.float32(6)]
    return [link.astype(np.float32, copy=False) for link in (*reaches, *windows, repeats)]


def _lags(bars: int) -> np.ndarray:
    return np.arange(bars, dtype=np.int32) - np.arange(bars, dtype=np.int32)[:, None]


def _standard(values: np.ndarray, floor: float) -> np.ndarray:
    return (values - values.mean()) / (values.std() + floor)


def _band(song: Song, part: slice) -> list[np.ndarray]:
    counts = np.array([onset_grid(song, track)[part].sum(axis=1) for track in song.tracks])  # (tracks, bars)
    plays = counts > 0
    before = np.pad(plays, ((0, 0), (2, 0)))
    lately = before[:, :-2] | before[:, 1:-1]
    roles = np.array([track.role for track in song.tracks])
    is_voice = np.array([not track.is_drum and track.program in _VOICES for track in song.tracks])
    is_doubling = np.array([track.doubles is not None for track in song.tracks])
    bar = np.concatenate([note_bars(song, track) for track in song.tracks])
    velocity = np.concatenate([track.notes["velocity"] for track in song.tracks])
    total = np.bincount(bar, velocity, len(song.bars))[part]
    tunes = (roles == "melody") & ~is_doubling
    main = plays[np.argmax(plays.sum(axis=1) * tunes)] & tunes.any()
    rare = plays.mean(axis=1) < 0.2
    return [
        _standard(plays.sum(axis=0), 0.5),
        plays.sum(axis=0) / max(plays.sum(axis=0).max(), 1),
        _standard(np.sqrt(total), 1),
        _standard(total / np.maximum(counts.sum(axis=0), 1), 2),
        np.sqrt((plays & ~lately).sum(axis=0)),
        np.sqrt((~plays & before[:, 1:-1]).sum(axis=0)),
        np.sqrt((plays & (plays.cumsum(axis=1) == 1)).sum(axis=0)),
        np.sqrt(plays[rare].sum(axis=0)),
        _standard(np.log1p(counts[rare & (roles != "drums")].sum(axis=0)), 0.3),
        *(_standard(np.log1p(counts[roles == role].sum(axis=0)), 0.3) for role in ROLES),
        *(plays[roles == role].any(axis=0) for role in ("melody", "bass", "drums")),
        _standard(plays[is_voice].any(axis=0), 0.2),
        _standard(plays[(roles == "melody") & is_doubling].any(axis=0), 0.2),
        *_place(main),
    ]


def _place(sung: np.ndarray) -> list[np.ndarray]:
    bar = np.arange(len(sung))
    so_far, to_come = sung.cumsum(), sung[::-1].cumsum()[::-1]
    return [
        sung,
        np.full(len(sung), sung.mean()),
        bar / len(sung),
        *(np.log1p(count) for count in (bar, bar[::-1], so_far, to_come)),
        *(np.exp(-count / 10) for count in (bar, bar[::-1], so_far, to_come)),
        so_far / max(sung.sum(), 1),
        *(bar % length == 0 for length in (2, 4)),
    ]


def _kit(song: Song, part: slice) -> list[np.ndarray]:
    hits = np.zeros((len(_KIT), len(song.bars) * SLOTS))
    for track in song.tracks:
        if track.is_drum:
            slots = note_slots(song, track.notes["tick"])
            for row, pieces in zip(hits, _KIT, strict=True):
                row[slots[(track.notes["pitch"][:, None] == pieces).any(axis=1)]] = 1
    crashes, toms, snares, *_ = grids = hits.reshape(len(_KIT), -1, SLOTS)[:, part]
    return [
        *(_standard(np.sqrt(grid.sum(axis=1)), 0.3) for grid in grids),
        _standard(crashes[:, 0], 0.2),
        crashes[:, -3:].any(axis=1),
        _standard(np.roll((toms + snares)[:, SLOTS // 2 :].sum(axis=1), 1), 0.5),
    ]


def _tune(song: Song, part: slice) -> list[np.ndarray]:
    pitches = tune_pitches(song)[part]
    sounds = pitches > 0
    height = np.where(sounds, pitches - (np.median(pitches[sounds]) if sounds.any() else 0), 0).clip(-12, 12)
    moves = (sounds & (pitches != np.roll(pitches, 1))).reshape(len(pitches), 4, -1).sum(axis=2)
    return [
        height.sum(axis=1) / np.maximum(sounds.sum(axis=1), 1),
        height.max(axis=1),
        height.min(axis=1),
        *sounds.reshape(len(pitches), 4, -1).mean(axis=2).T,
        *moves.T,
    ]


def _harmony(song: Song, part: slice) -> list[np.ndarray]:
    bars = song.bars[part]
    first, last = ([bar.chords[beat] for bar in bars] for beat in (0, -1))
    shift = np.array([bar.key.shift for bar in bars])
    opening, closing = (
        np.where([chord == NO_CHORD for chord in chords], -1, ([chord.root for chord in chords] + shift) % 12)
        for chords in (first, last)
    )
    ticks, bpm = np.array([bar.ticks for bar in bars]), np.array([bar.bpm for bar in bars])
    common = np.bincount(opening + 1)[opening + 1] / len(bars)
    return [
        *(opening == degree for degree in (0, 5, 7, 9)),
        closing == 7,
        opening != closing,
        opening != np.roll(closing, 1),
        (np.roll(closing, 1) - opening) % 12 == 7,
        common / common.max(),
        shift != np.roll(shift, 1),
        ticks != np.roll(ticks, 1),
        np.abs(np.log(bpm / np.roll(bpm, 1))) > 0.03,
        np.full(len(bars), np.log(np.median(ticks / song.ticks_per_quarter / bpm))),
    ]


def _novelty(matrix: np.ndarray, reach: int) -> np.ndarray:
    """Foote's novelty: how much more the bars on each side of a bar line resemble their own side than the other."""
    steps = np.arange(-reach, reach)
    near = (np.arange(len(matrix))[:, None] + steps).clip(0, len(matrix) - 1)
    side = np.sign(steps + 0.5) / reach
    return _standard(matrix[near[:, :, None], near[:, None, :]] @ side @ side, 0.05)


def _repetition(matrix: np.ndarray) -> list[np.ndarray]:
    lag, bar = _lags(len(matrix)), np.arange(len(matrix))
    distant = np.abs(lag) > 3
    next_four, last_four = ahead(matrix, 4) * distant, behind(matrix, 4) * distant
    now, then = next_four**6, last_four**6
    weight = np.maximum(now, then).sum(axis=1) + 0.5
    nearby = around(matrix) ** 8 * distant
    return [
        np.maximum(now - then, 0).sum(axis=1) / weight,  # repeats start here
        np.maximum(then - now, 0).sum(axis=1) / weight,  # repeats end here
        (now - then).max(axis=1),
        (then - now).max(axis=1),
        (nearby * (lag < 0)).max(axis=1),
        (nearby * (lag > 0)).max(axis=1),
        _standard(np.log1p(nearby.sum(axis=1)), 0.1),
        nearby @ (bar / len(bar) - 0.5) / (nearby.sum(axis=1) + 0.1),  # whether its repeats come early or late
        (nearby * (bar > 0.8 * len(bar))).max(axis=1),
        *(np.where(bar + step < len(bar), matrix[bar, (bar + step) % len(bar)], 0) for step in (2, 4, 8)),
    ]
