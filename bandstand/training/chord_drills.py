"""Made-up exercises in what the labelled pop songs lack: every quality of chord, in any order, and the blues."""

from __future__ import annotations

import numpy as np

from bandstand.training.chord_labels import LabelledSong
from tokenizer.song import NOTE, Bar, Section, Song, Track
from tokenizer.theory import NO_CHORD, QUALITIES, Chord, Meter

BEAT = 4  # ticks
BARS = 24
TWELVE_BARS = (0, 0, 0, 0, 5, 5, 0, 0, 7, 5, 0, 7)
BLUES_SCALE = (0, 3, 5, 7, 10)

Notes = list[tuple[int, int, int]]  # tick, ticks, pitch


def chord_drill(rng: np.random.Generator) -> LabelledSong:
    """Random chords, plainly played: held, struck on each beat, or broken."""
    meter = Meter(int(rng.choice([4, 4, 4, 3])))
    style, has_bass = rng.choice(["held", "struck", "broken"]), rng.random() < 0.6
    chords: list[Chord] = []
    keys: Notes = []
    bass: Notes = []
    tune: Notes = []
    while len(chords) < BARS * meter.beats:
        left = meter.beats - len(chords) % meter.beats
        beats = left if rng.random() < 0.6 else min(left, int(rng.choice([1, 2, 2, 2])))
        chord, start, ticks = _random_chord(rng, has_bass), len(chords) * BEAT, beats * BEAT
        voicing = [48 + chord.root + step for step in QUALITIES[chord.quality]]
        if has_bass:
            floor = int(rng.integers(52, 62))
            voicing = sorted(floor + (pitch - floor) % 12 for pitch in voicing)
            bass.append((start, ticks, 36 + (chord.root if chord.bass is None else chord.bass)))
        if style == "broken" and beats > 1:
            keys += [(start + tick, 2, voicing[tick // 2 % len(voicing)]) for tick in range(0, ticks, 2)]
        else:
            length = BEAT if style == "struck" else ticks
            keys += [(start + tick, length, pitch) for tick in range(0, ticks, length) for pitch in voicing]
        for tick in range(0, ticks, 2):
            passing = rng.choice([-1, 2]) if tick % BEAT and rng.random() < 0.5 else 0
            tune.append((start + tick, 2, 72 + rng.choice(chord.pitch_classes) + passing))
        chords += [chord] * beats
    return _labelled(meter, chords, piano=keys, bass=bass, melody=tune if rng.random() < 0.5 else [])


def blues_drill(rng: np.random.Generator) -> LabelledSong:
    """Twelve bars, twice: a boogie of fifths and sixths over a bass riff, under a tune of blue notes.

    Major and minor share riffs, so that only the thirds that are played tell them apart.
    """
    tonic, is_seventh, is_minor = int(rng.integers(12)), rng.random() < 0.4, rng.random() < 0.45
    third = 3 if is_minor else 4
    quality = (("maj", "7"), ("min", "min7"))[is_minor][is_seventh]
    walks = [(0, 0, 0, 0), (0, third, 7, 9), (0, third, 7, third), (0, 0, 7, 7), (12, 9, 7, third), (0, 7, 10, 7)]
    walk, upper = walks[rng.integers(len(walks))], rng.choice([7, 7, 9, 10] if is_minor else [7, 9, 9])
    chords = [Chord((tonic + degree) % 12, quality) for degree in 2 * TWELVE_BARS for _ in walk]
    guitar: Notes = []
    bass: Notes = []
    tune: Notes = []
    for beat, chord in enumerate(chords):
        steps = {0, upper if beat % 2 else 7, *((10, 12 + third) if is_seventh else ())}
        guitar += [(beat * BEAT + tick, 2, 48 + chord.root + step) for tick in (0, 2) for step in steps]
        bass.append((beat * BEAT, BEAT, 28 + (chord.root - 4) % 12 + walk[beat % 4]))
        scale = (*BLUES_SCALE, 2, *(() if is_minor else (4, 4, 9) if chord.root == tonic else (9,)))
        tune += [(beat * BEAT + tick, 2, 66 + (tonic + 6) % 12 + rng.choice(scale)) for tick in (0, 2)]
    return _labelled(Meter(), chords, guitar=guitar, bass=bass, melody=[n for n in tune if rng.random() < 0.7])


def _random_chord(rng: np.random.Generator, may_invert: bool) -> Chord:
    quality = str(rng.choice([*QUALITIES, "maj", "maj", "maj", "min", "min", "7"]))
    chord = Chord(int(rng.integers(12)), quality)
    # Other qualities, inverted, are other chords: Csus2 over G is Gsus4.
    if may_invert and quality in ("maj", "min", "7") and rng.random() < 0.2:
        return Chord(chord.root, quality, int(rng.choice(chord.pitch_classes[1:3])))
    return chord


def _labelled(meter: Meter, chords: list[Chord], **parts: Notes) -> LabelledSong:
    tracks = tuple(
        Track(role, 0, False, np.array([(*note, 90) for note in sorted(notes)], NOTE), role)
        for role, notes in parts.items()
    )
    ticks = meter.beats * BEAT
    bars = tuple(Bar(index * ticks, ticks, meter, 120.0, (NO_CHORD,) * meter.beats) for index in range(BARS))
    song = Song(BEAT, tracks, bars, (Section("Drill", "inst", 0, BARS),), ((0, 500_000),))
    return LabelledSong(song, tuple(chords), "train")
