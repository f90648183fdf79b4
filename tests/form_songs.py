"""Small songs with a known melody and form, built from a few tunes and chord loops."""

from dataclasses import replace

import numpy as np

from tokenizer.song import NOTE, Bar, Section, Song, Track
from tokenizer.theory import Chord, Key, Meter

QUARTER = 480
BAR = 4 * QUARTER

C, DM, EM, F, G, AM = (
    Chord(*chord) for chord in ((0, "maj"), (2, "min"), (4, "min"), (5, "maj"), (7, "maj"), (9, "min"))
)
CHORDS = {
    "intro": (C, F, C, G),
    "verse": (C, G, AM, F, C, G, F, G),
    "chorus": (F, G, C, AM, F, G, C, C),
    "bridge": (DM, EM, DM, EM, AM, DM, G, G),
}
# A bar is eight eighths: a letter starts a note (a capital, an octave higher), "-" holds it and "." rests.
TUNES = {
    "intro": "........ ........ ........ ........",
    "verse": ".eeg-ed- d-ded-.. .cce-dc- a-gf--.. .eeg-ed- d-deg-.. .aag-fe- d---....",
    "chorus": "C-CC-aC- D--Cb-.. .EED-CD- C--a--.. C-CC-aC- D-ED-Cb- C-----.. ........",
    "bridge": "a--fa-b- b--g--.. a--fa-C- b-----.. .CCb-aa- f-a-D-.. D--Cb-a- g---....",
}
STEPS = dict(zip("cdefgabCDE", (60, 62, 64, 65, 67, 69, 71, 72, 74, 76), strict=True))
FORM = ("intro", "verse", "chorus", "verse", "chorus", "bridge", "chorus")


def track(notes, program=0, name="", is_drum=False):
    return Track(name, program, is_drum, np.array(sorted(notes), NOTE))


def song_of(*tracks, chords=None, markers=()):
    count = max(int(t.notes["tick"].max()) for t in tracks) // BAR + 1
    chords = chords or [C] * count
    bars = tuple(Bar(index * BAR, BAR, Meter(), 110.0, (chord,) * 4) for index, chord in enumerate(chords))
    return Song(QUARTER, tracks, bars, (Section("Song", "verse", 0, len(bars)),), ((0, 545_454),), markers)


def tune(form=FORM, program=73):
    eighths, notes = "".join(TUNES[part] for part in form).replace(" ", ""), []
    for index, letter in enumerate(eighths):
        if letter in STEPS:
            after = eighths[index + 1 : index + 9]
            notes.append((index * 240, (1 + len(after) - len(after.lstrip("-"))) * 240 - 20, STEPS[letter], 90))
    return track(notes, program)


def chords_of(form=FORM):
    return [chord for part in form for chord in CHORDS[part]]


def comping(form=FORM, program=0, beats=(0, 2)):
    hits = [(bar * BAR + beat * QUARTER, chord) for bar, chord in enumerate(chords_of(form)) for beat in beats]
    length = BAR // len(beats) - 20
    return track(
        [(tick, length, 55 + (pc - 7) % 12, 80) for tick, chord in hits for pc in chord.pitch_classes], program
    )


def bass(form=FORM, program=33):
    roots = enumerate(chords_of(form))
    return track(
        [(bar * BAR + beat * QUARTER, 440, 36 + chord.root, 90) for bar, chord in roots for beat in range(4)], program
    )


def drums(form=FORM):
    notes, bar = [], 0
    for part in form:
        notes.append((bar * BAR, 60, 49, 100))
        for beat in range(bar * 4, (bar := bar + len(CHORDS[part])) * 4):
            notes += [(beat * QUARTER, 60, pitch, 90) for pitch in ((36, 38)[beat % 2], 51 if part == "chorus" else 42)]
    return track(notes, is_drum=True)


def band(form=FORM, markers=()):
    """Piano, melody, bass and drums, in that order."""
    return song_of(comping(form), tune(form), bass(form), drums(form), chords=chords_of(form), markers=markers)


def moved(source, ticks=0, semitones=0, from_bar=0, **changes):
    notes = source.notes.copy()
    notes["pitch"][notes["tick"] >= from_bar * BAR] += 0 if source.is_drum else semitones
    notes["tick"] += ticks
    return replace(source, notes=notes, **changes)


def only_bars(source, bars, **changes):
    return replace(source, notes=source.notes[np.isin(source.notes["tick"] // BAR, bars)], **changes)


def raised(song, semitones, from_bar):
    bars = [
        replace(bar, chords=tuple(chord.transposed(semitones) for chord in bar.chords), key=Key(semitones))
        for bar in song.bars[from_bar:]
    ]
    tracks = tuple(moved(source, semitones=semitones, from_bar=from_bar) for source in song.tracks)
    return replace(song, tracks=tracks, bars=(*song.bars[:from_bar], *bars))
