"""Recordings whose notes are known: a band from the synthesiser, and a voice that hums as loosely as people do."""

import io
from dataclasses import replace
from functools import cache

import numpy as np
import soundfile
from scipy.ndimage import gaussian_filter1d

import bandstand
from bandstand.song import Song
from tokenizer.placing import empty_track
from tokenizer.song import NOTE

RATE = 22_050
# Eight bars, as pitches and their beats.
TUNE = [(48, 1), (52, 1), (55, 2), (57, 1), (55, 0.5), (53, 0.5), (52, 2), (53, 1), (53, 1), (50, 2), (52, 1), (50, 1)]
TUNE = [*TUNE, (47, 2), *TUNE, (48, 2)]
CHORDS = [(60, 64, 67), (59, 62, 67), (57, 60, 64), (57, 60, 65)]
ROOTS = [36, 43, 45, 41]


def saved(samples, rate=RATE, kind="WAV", genre=None, **options):
    data = io.BytesIO()
    with soundfile.SoundFile(data, "w", rate, np.atleast_2d(samples.T).shape[0], format=kind, **options) as file:
        if genre:
            file.genre = genre
        for start in range(0, len(samples), 65_536):
            file.write(samples[start : start + 65_536])
    return data.getvalue()


def hum(seed=0, bpm=132, sharp=0.3, lead_in=0.7):
    """Samples, and each note's start. The voice is off pitch, scoops, wavers, drags, and breathes between notes."""
    rng = np.random.default_rng(seed)
    pitches, beats = np.array(TUNE).T
    edges = lead_in + np.append(0, beats.cumsum()) * 60 / bpm + rng.normal(0, 0.02, len(beats) + 1)
    seconds = np.arange(round((edges[-1] + 0.5) * RATE)) / RATE
    note = (np.searchsorted(edges, seconds) - 1).clip(0, len(beats) - 1)
    into, left = seconds - edges[note], edges[note + 1] - seconds
    sung = (pitches + sharp + rng.normal(0, 0.12, len(beats)))[note] - 0.8 * np.exp(-into.clip(0) / 0.04)
    sung += 0.25 * into.clip(0, 0.5) / 0.5 * np.sin(2 * np.pi * 5.5 * seconds)
    phase = 2 * np.pi * np.cumsum(440 * 2 ** ((gaussian_filter1d(sung, 200) - 69) / 12)) / RATE
    loudness = (into / 0.03).clip(0, 1) * ((left - 0.03) / 0.05).clip(0, 1)
    voice = loudness * sum(np.sin(n * phase) / n**1.5 for n in range(1, 12))
    return 0.15 * voice + rng.normal(0, 0.002, len(seconds)), edges[:-1]


@cache
def band(bpm=112, meter="4/4", bars=8):
    """A song of C G Am F with a backbeat, and its stereo samples at 48 kHz."""
    plan = bandstand.compose(f"verse {bars}", bpm=bpm, meter=meter, tracks="bass", chords="C G Am F", seed=0)
    beat, count = plan.ticks_per_quarter, plan.bars[0].meter.beats
    rows = {"melody": [], "piano": [], "bass": [], "drums": []}
    for number in range(bars * count):
        tick, chord, place = number * beat, CHORDS[number // count % 4], number % count
        rows["melody"].append((tick, beat * 9 // 10, chord[place % 3] + 12, 100))
        rows["drums"] += [(tick, 60, 38 if place % 2 or count == 3 == place + 1 else 36, 100)]
        rows["drums"] += [(tick + half * beat // 2, 60, 42, 70) for half in (0, 1)]
        if not place:
            rows["piano"] += [(tick, count * beat - 30, pitch, 80) for pitch in chord]
            rows["bass"].append((tick, count * beat - 30, ROOTS[number // count % 4], 100))
    programs = {"melody": 73, "bass": 33}
    tracks = [replace(empty_track(role, programs.get(role, 0)), notes=np.array(rows[role], NOTE)) for role in rows]
    song = Song(beat, tuple(tracks), plan.bars, plan.sections, plan.tempos, has_plan=True)
    return song, soundfile.read(io.BytesIO(song.to_bytes("wav")), dtype="float32")[0]
