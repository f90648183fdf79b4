"""A small song that uses everything a saved file must carry."""

import numpy as np

from tokenizer.song import BEND, CONTROL, NOTE, Bar, Section, Song, Track
from tokenizer.theory import NO_CHORD, Chord, Key, Meter


def notes(*rows):
    return np.array(sorted(rows, key=lambda row: (row[0], row[2], row[1])), NOTE)


def lay(meters, resolution=480):
    """Bars without chords, at 120 bpm."""
    bars, tick = [], 0
    for meter in meters:
        bars.append(Bar(tick, round(meter.quarters * resolution), meter, 120.0, (NO_CHORD,) * meter.beats))
        tick += bars[-1].ticks
    return tuple(bars)


def planned_song():
    f, g, flat, dm = Chord(5, "maj", typed="F6"), Chord(7, "maj"), Chord(10, "maj", 2), Chord(2, "min7")
    bars = (
        Bar(0, 1920, Meter(), 104.0, (f, f, flat, flat), Key(5), "swing"),
        Bar(1920, 960, Meter(2, 4), 104.0, (dm, dm), Key(5), "swing"),
        Bar(2880, 1920, Meter(), 120.0, (g,) * 4, Key(7)),
        Bar(4800, 1920, Meter(), 120.0, (g, g, g, NO_CHORD), Key(7)),
        Bar(6720, 1920, Meter(), 120.0, (NO_CHORD,) * 4, Key(7)),
    )
    tune = notes(*((7 + 241 * n, 233, 69 + n % 3, 60 + n) for n in range(24)))
    tracks = (
        Track(
            "Flûte", 73, False, tune, "melody", bends=np.array([(10, -8192), (99, 8191)], BEND), lyrics=((7, "La "),)
        ),
        Track("Echo", 11, False, tune, "strings", doubles=0),
        Track("Tacet", 25, False, notes(), "guitar"),
        Track("Keys", 4, False, notes((0, 3000, 53, 70)), "piano", np.array([(0, 64, 127), (2800, 64, 0)], CONTROL)),
        Track("Kit", 32, True, notes((0, 60, 36, 110), (483, 60, 38, 90)), "drums"),
    )
    sections = (Section("Verse 1", "verse", 0, 2), Section("Big one", "chorus", 1, 2), Section("End", "outro", 2, 1))
    settings = {"job": "compose", "seed": 3, "tracks": ["melody", "piano"], "temperature": 0.9, "model": None}
    tempos, markers = ((0, 576_923), (2880, 500_000)), ((0, "Verse 1"), (1000, "breathe"))
    return Song(480, tracks, bars, sections, tempos, markers, "jazz", has_plan=True, settings=settings)


def contents(song):
    """Everything in a song but its notices, in a form that compares by value."""
    tracks = [{k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in vars(t).items()} for t in song.tracks]
    fields = ("ticks_per_quarter", "bars", "sections", "tempos", "markers", "genre", "has_plan", "on_grid", "settings")
    typed = [chord.typed for bar in song.bars for chord in bar.chords]
    return {name: getattr(song, name) for name in fields} | {"tracks": tracks, "typed": typed}
