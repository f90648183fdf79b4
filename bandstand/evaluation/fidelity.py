"""Covers: BandCondiNet's eight fidelity figures, and how much was merely copied."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np
from scipy.ndimage import convolve1d

from bandstand.evaluation.figures import Figure, Row, Target, average, mean, means, ratio
from bandstand.evaluation.notes import BAR_STEPS, Notes, clashes, is_copied, unit
from bandstand.evaluation.trial import Trial
from bandstand.jobs.cover import cover
from bandstand.jobs.parts import Parts
from tokenizer.analysis.chords import find_chords
from tokenizer.placing import empty_track
from tokenizer.song import Song, Track

NAMES = ("NDE", "OAP", "OAD", "OAV", "CCS", "GCS", "CA", "SSMD")
# The paper's Table 4, by length in bars.
PAPER = {
    32: (0.0817, 0.8973, 0.8776, 0.9010, 0.8537, 0.8930, 0.4946, 0.1177),
    64: (0.1441, 0.8507, 0.8247, 0.8557, 0.7978, 0.8914, 0.4024, 0.1203),
}
_ERRORS = ("NDE", "SSMD")  # lower is better
_PAPER_DURATIONS = np.array([*range(1, 13), 15, 16, 18, 20, 21, 24, 30, 36, 42, *range(48, 181, 12)])
_VELOCITIES_A_BIN = 4
_LEAST_DEVIATION = 0.01

Pair = tuple[Song, Song]  # a reference and its cover, with the same bars and the same tracks in the same order


def evaluate(trial: Trial) -> list[Row]:
    rows = []
    for bars, count in ((32, trial.count(50, 3)), (64, trial.count(30, 2))):
        real = trial.real.excerpts(max(count, trial.real_count), bars, sung=False)
        closest = [
            (song, trial.play(cover, song, closeness=1, keep=[], seed=seed)) for seed, song in enumerate(real[:count])
        ]
        rows += fidelity_rows(closest, bars, unrelated_pairs(real))
    real = trial.real.excerpts(max(count := trial.count(50, 3), trial.real_count), 32)
    default = [(song, trial.play(cover, song, seed=seed)) for seed, song in enumerate(real[:count])]
    return rows + rearrangement_rows(default, unrelated_pairs(real))


def fidelity_rows(pairs: Sequence[Pair], bars: int = 32, unrelated: Sequence[Pair] = ()) -> list[Row]:
    """For covers at closeness 1 with nothing kept."""
    measured = means(fidelity(as_written(song), made) for song, made in pairs)
    columns = {"against the played notes": pairs, "unrelated": unrelated}
    beside = {column: means(fidelity(*pair) for pair in listed) for column, listed in columns.items()}
    goals: dict[str, tuple[float | None, Target]] = {
        name: (paper, Target(most=paper) if name in _ERRORS else Target(least=paper))
        for name, paper in zip(NAMES, PAPER[bars], strict=True)
    }
    return [
        Row(f"{bars} bars: {name}", measured.get(name), {title: of.get(name) for title, of in beside.items()}, *goal)
        for name, goal in (goals | {"copied": (None, Target(most=0.8))}).items()
    ]


def rearrangement_rows(pairs: Sequence[Pair], unrelated: Sequence[Pair] = ()) -> list[Row]:
    """For covers that keep the melody, which therefore counts only towards the clashes."""

    def figures(listed: Sequence[Pair]) -> dict[str, Figure | None]:
        scores = [fidelity(_without_melody(song), _without_melody(made)) for song, made in listed]
        names = {"copied": "copied", "chords (CA)": "CA", "chroma (CCS)": "CCS", "groove (GCS)": "GCS"}
        return {name: mean(score[figure] for score in scores) for name, figure in names.items()}

    floor, targets = figures(unrelated), {"copied": Target(most=0.6)}
    rows = [
        Row(f"default closeness: {name}", figure, {"unrelated": floor[name]}, target=targets.get(name))
        for name, figure in figures(pairs).items()
    ]
    clash_ratio = ratio((_clash_share(made), _clash_share(song)) for song, made in pairs)
    return [*rows, Row("default closeness: clashes over the original's", clash_ratio, {}, target=Target(most=1.25))]


def fidelity(reference: Song, made: Song) -> dict[str, float]:
    """The figures of NAMES, and the share of pitched notes `copied`."""
    old, new = _binned(Notes.of(reference)), _binned(Notes.of(made))
    old_counts, new_counts = (np.bincount(notes["bar"], minlength=notes.bars) for notes in (old, new))
    old_beats, new_beats = (unit(notes.chroma(notes.beat_lines)) for notes in (old, new))
    return {
        "NDE": float(np.sqrt(np.mean((new_counts - old_counts) ** 2)) / old_counts.mean()) if len(old) else np.nan,
        "OAP": _overlap(old.pitched, new.pitched, "pitch"),
        "OAD": _overlap(old.pitched, new.pitched, "steps"),
        "OAV": _overlap(old.pitched, new.pitched, "velocity"),
        "CCS": _cosine(*(_counts(notes, notes["pitch"], 12) for notes in (old.pitched, new.pitched))),
        "GCS": _cosine(*(_groove(notes) for notes in (old, new))),
        "CA": average([a == b for a, b in zip(_chords(reference), _chords(made), strict=True)]),
        "SSMD": float(np.abs(old_beats @ old_beats.T - new_beats @ new_beats.T).mean()),
        "copied": average(is_copied(new.pitched, old)),
    }


def as_written(song: Song) -> Song:
    """The song through the models' vocabulary: what a cover that got every token right would be."""
    parts = Parts.of(song)
    return parts.placed({track: dict(enumerate(part.cells)) for track, part in enumerate(parts.grid.parts)})


def unrelated_pairs(songs: Sequence[Song]) -> list[Pair]:
    """Each excerpt with the next as its "cover", moved to its key signature and with its tracks lined up by role."""
    pairs = []
    for song, other in zip(songs, [*songs[1:], *songs[:1]], strict=True):
        spare = {track.role: _moved(track, other.bars[0].key.shift - song.bars[0].key.shift) for track in other.tracks}
        matched = [spare.pop(track.role, empty_track(track.role, 0)) for track in song.tracks]
        pairs.append((song, replace(other, tracks=(*matched, *spare.values()))))
    return pairs if len(songs) > 1 else []


def _moved(track: Track, semitones: int) -> Track:
    notes = track.notes.copy()
    notes["pitch"] = np.clip(notes["pitch"] + (0 if track.is_drum else (semitones + 6) % 12 - 6), 0, 127)
    return replace(track, notes=notes)


def _without_melody(song: Song) -> Song:
    return replace(song, tracks=tuple(track for track in song.tracks if track.role != "melody"))


def _clash_share(song: Song) -> float:
    clashing, sounding = clashes(Notes.of(song))
    return clashing / max(sounding, 1)


def _binned(notes: Notes) -> Notes:
    """With the paper's durations and velocities."""
    rows = notes.rows.copy()
    rows["steps"] = _PAPER_DURATIONS[np.abs(rows["steps"][:, None] - _PAPER_DURATIONS).argmin(1)]
    rows["velocity"] = np.rint(rows["velocity"] / _VELOCITIES_A_BIN) * _VELOCITIES_A_BIN
    return replace(notes, rows=rows)


def _overlap(old: Notes, new: Notes, column: str) -> float:
    """A bar that is empty on one side scores 0; one that is empty on both is left out."""

    def gaussian(values: np.ndarray) -> NormalDist:
        # Rounded, because `overlap` is unstable for deviations that differ only by floating-point error.
        return NormalDist(float(values.mean()), max(round(float(values.std()), 6), _LEAST_DEVIATION))

    bars: Iterable[tuple[np.ndarray, np.ndarray]] = zip(old.by_bar(column), new.by_bar(column), strict=True)
    return average([gaussian(a).overlap(gaussian(b)) if len(a) and len(b) else 0 for a, b in bars if len(a) or len(b)])


def _counts(notes: Notes, values: np.ndarray, bins: int) -> np.ndarray:
    return np.bincount(notes["bar"] * bins + values % bins, minlength=notes.bars * bins).reshape(-1, bins)


def _groove(notes: Notes) -> np.ndarray:
    return convolve1d(_counts(notes, notes["step"], BAR_STEPS), [1, 4, 1], axis=1, mode="constant")


def _cosine(old: np.ndarray, new: np.ndarray) -> float:
    return average((unit(old) * unit(new)).sum(1)[old.any(1) | new.any(1)])


def _chords(song: Song) -> list[tuple[int, str]]:
    """As heard in the notes, whatever the plan says."""
    return [(chord.root, chord.quality) for bar in find_chords(song).bars for chord in bar.chords]
