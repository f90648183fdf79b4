"""Structure control: whether the sections that were asked for can be found, and whether their tunes return."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations

import mir_eval
import numpy as np

from bandstand.evaluation.figures import Row, Target, average, means
from bandstand.evaluation.notes import Notes, is_copied
from bandstand.evaluation.real import FIVE_TRACKS, excerpt
from bandstand.evaluation.segments import find_boundaries, label_segments
from bandstand.evaluation.trial import Trial
from tokenizer.analysis.timing import beat_grid
from tokenizer.song import Song

# Table 2 of SymPAC's supplement.
PAPER_FORMS = (
    "intro 4, verse 8, chorus 8, outro 4",
    "intro 4, verse 8, chorus 8, inst 8, chorus 8",
    "intro 4, verse 8, chorus 8, verse 8, chorus 8",
    "intro 4, verse 8, chorus 8, inst 8, verse 8, chorus 8, outro 4",
    "intro 4, verse 4, chorus 8, inst 4, verse 4, chorus 8, inst 4, chorus 8, outro 4",
    "intro 4, verse 8, chorus 8, inst 8, verse 8, chorus 8, bridge 8, chorus 8, outro 4",
    "intro 4, verse 8, chorus 8, inst 8, verse 8, chorus 8, inst 4, bridge 4, chorus 8, outro 4",
    "verse 8, chorus 8, inst 4, verse 8, chorus 8, inst 4, chorus 8, outro 4",
    "chorus 8, verse 8, chorus 8, inst 8, verse 8, chorus 8, outro 4",
    "intro 4, chorus 8, verse 8, inst 4, verse 4, inst 4, chorus 8, verse 4, inst 4, verse 4, bridge 4, chorus 8, "
    "outro 4",
)
# The paper's figure and the target.
GOALS = {
    "HR3F": (0.60, Target(least=0.70)),
    "PWF": (0.50, Target(least=0.65)),
    "Sf": (0.50, Target(least=0.65)),
    "PWF, true boundaries": (0.72, Target(least=0.86)),
    "Sf, true boundaries": (0.80, Target(least=0.90)),
    "melody shared by two statements": (None, Target(least=0.5)),
    "melody shared by verse and chorus": (None, Target(most=0.25)),
}
_TOLERANT_SECONDS = 3.0
_FRAME_SECONDS = 0.25
_REAL_BARS = 64


def evaluate(trial: Trial) -> list[Row]:
    # Steps of three visit all ten forms, and give a few samples both short and long ones.
    forms = [PAPER_FORMS[(2 + 3 * seed) % len(PAPER_FORMS)] for seed in range(trial.count(40, 3))]
    free = [trial.compose(seed, form, repeats="free") for seed, form in enumerate(forms)]
    default = [trial.compose(seed, form) for seed, form in enumerate(forms)]
    real = trial.real.excerpts(trial.real_count, _REAL_BARS, FIVE_TRACKS)
    unrelated = [
        replace(cut, sections=song.sections)
        for song, other in zip(free, real, strict=False)
        if (cut := excerpt(other, len(song.bars)))
    ]
    return structure_rows(free, **{"default repeats": default, "real": real, "unrelated": unrelated})


def structure_rows(songs: Iterable[Song], **beside: Iterable[Song]) -> list[Row]:
    measured = means(map(structure, songs))
    others = {column: means(map(structure, listed)) for column, listed in beside.items()}
    return [
        Row(name, measured.get(name), {column: figures.get(name) for column, figures in others.items()}, *goal)
        for name, goal in GOALS.items()
    ]


def structure(song: Song) -> dict[str, float]:
    """The figures of GOALS for one song, against its own sections."""
    notes, (beat_ticks, first_beats) = Notes.of(song), beat_grid(song)
    features, seconds = notes.mean_roll(notes.beat_lines), song.seconds(beat_ticks)

    def segments(boundaries: np.ndarray, labels: Sequence[int]) -> tuple[np.ndarray, list[str]]:
        return np.column_stack([seconds[boundaries[:-1]], seconds[boundaries[1:]]]), [str(label) for label in labels]

    asked, found = first_beats[np.cumsum([0, *(section.bars for section in song.sections)])], find_boundaries(features)
    truth = segments(asked, [section.letter for section in song.sections])
    blind, guided = (segments(boundaries, label_segments(features, boundaries)) for boundaries in (found, asked))
    scores = {"HR3F": mir_eval.segment.detection(truth[0], blind[0], _TOLERANT_SECONDS)[2]}
    for ending, guess in (("", blind), (", true boundaries", guided)):
        scores[f"PWF{ending}"] = mir_eval.segment.pairwise(*truth, *guess, frame_size=_FRAME_SECONDS)[2]
        scores[f"Sf{ending}"] = mir_eval.segment.nce(*truth, *guess, frame_size=_FRAME_SECONDS)[2]
    return scores | shared_melody(song)


def shared_melody(song: Song) -> dict[str, float]:
    """Over all pairs of verses and choruses."""
    melody = Notes.of(song).melody
    sung = [(section, span) for section, span in song.section_spans() if section.label in ("verse", "chorus")]
    alike, unlike = [], []
    for (first, first_span), (second, second_span) in combinations(sung, 2):
        if first.letter == second.letter:
            alike += _shared_notes(melody, first_span, second_span)
        elif first.label != second.label:
            unlike += _shared_notes(melody, first_span, second_span)
    return {"melody shared by two statements": average(alike), "melody shared by verse and chorus": average(unlike)}


def _shared_notes(melody: Notes, first: range, second: range) -> list[bool]:
    """For each note of either section, as far as the shorter one goes, whether the other has it too."""
    early, late = melody.within(first[: len(second)]), melody.within(second[: len(first)])
    distance = int(melody.bar_lines[second.start] - melody.bar_lines[first.start])
    return [*is_copied(late, early, distance), *is_copied(early, late, -distance)]
