"""Chords that were asked for: lay them over bars, and leave the rest open to SymPAC."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle

from tokenizer import grid
from tokenizer.chart import fit_beats, main_key, main_meter, parse_chords
from tokenizer.errors import BandstandError
from tokenizer.frame import Frame, beat_steps
from tokenizer.grid import PlanBar
from tokenizer.placing import beat_chords
from tokenizer.progression import Beats
from tokenizer.song import Song
from tokenizer.spelling import parse_chord
from tokenizer.sympac.grammar import OpenChords


def _codes(symbols: str) -> tuple[int, ...]:
    return tuple(grid.chord_code(parse_chord(symbol, None)) for symbol in symbols.split())


# What the model chooses among, in C major or A minor: the key's own chords, and those most often borrowed.
_CHOICES = _codes(
    "C Dm Em F G Am Cmaj7 Dm7 Em7 Fmaj7 G7 Am7 Bm7b5 Csus2 Csus4 Fsus2 Gsus4 Dsus2 Asus4 Esus4 C7 D D7 E E7 A7 F7 Bb Fm"
)
_TONICS = (_codes("C Cmaj7"), _codes("Am Am7"))


def typed_chords(song: Song, text: str | None, bars: Sequence[int]) -> dict[int, Beats]:
    """A progression looped over `bars`."""
    loop = parse_chords(text or "", main_key([song.bars[bar] for bar in bars]), main_meter(song), own_meters=True)
    if len(loop) > len(bars):
        raise BandstandError(
            f"There are chords for {len(loop)} bars, but only {len(bars)} bars to put them in.", "chords"
        )
    return {bar: fit_beats(beats, song.bars[bar].meter.beats) for bar, beats in zip(bars, cycle(loop))}


def open_chords(
    song: Song, frame: Frame, asked: Mapping[int, Beats], tonic_bars: Iterable[int]
) -> dict[int, OpenChords]:
    """By grid bar, wherever `asked` leaves a beat open. A wholly open bar changes chord at most once, in its middle."""
    opened, tonic_bars = {}, set(tonic_bars)
    longest_hold = 4 if song.genre == "blues" else 2
    for bar, number in enumerate(frame.song_bars.tolist()):
        beats = asked.get(number, ())
        if None not in beats:
            continue
        plan, meter = frame.bars[bar], song.bars[number].meter
        if any(beats) and meter in grid.METERS:
            codes = [grid.chord_code(chord.transposed(int(frame.shifts[bar]))) if chord else None for chord in beats]
            opened[bar] = OpenChords(tuple(zip(beat_steps(meter), codes, strict=True)), _CHOICES)
        elif number in tonic_bars:
            opened[bar] = OpenChords(((0, None),), _TONICS[song.bars[number].key.minor], may_invert=False)
        elif not any(beats):
            steps = beat_steps(grid.METERS[plan.settings.meter])
            halves = tuple((step, None) for step in steps if step in (0, plan.steps // 2))
            opened[bar] = OpenChords(halves, _CHOICES, longest_hold)
    return opened


def chosen_chords(song: Song, frame: Frame, plan: Sequence[PlanBar], asked: Mapping[int, Beats]) -> Song:
    """The song with what the model chose on the open beats."""
    chosen = {}
    for number, beats in asked.items():
        if None in beats:
            pieces = frame.within((number,))
            model = beat_chords(song.bars[number], [plan[piece] for piece in pieces], int(frame.shifts[pieces[0]]))
            chosen[number] = tuple(typed or own for typed, own in zip(beats, model, strict=True))
    return song.with_chords(chosen)
