"""Feed damaged input to a reader for a while: python tests/fuzz.py {midi,plan,text} SECONDS [--seed N]

Any error but BandstandError, any broken promise of a Song or a chart, and any slow case is a finding.
"""

import argparse
import base64
import json
import random
import re
import sys
import time
import traceback
import warnings
import zlib
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from planned_song import contents, planned_song

from tokenizer import names
from tokenizer.chart import format_chart, format_forms, main_meter, parse_chart, parse_chords
from tokenizer.errors import BandstandError
from tokenizer.midi import read_midi, write_midi
from tokenizer.midi.saved import pack
from tokenizer.theory import Key, Meter

SLOW_SECONDS = 2
FILES = [path.read_bytes() for path in sorted((Path(__file__).parent / "fixtures").rglob("*.[mkr][iam][dri]"))]
EVENTS = [
    b"MTrk",
    b"MThd",
    b"\xff\x2f\x00",
    b"\xff\xff\xff\x7f",
    b"\0\xff\x58\x04",
    b"\0\xff\x51\x03",
    b"\0\xff\x05\x02",
]
VALUES = [None, True, -1, 0, 1, 3, 127, 2**31, 10**30, 0.5, "", "verse", "drums", "\ud800", "C6", [], [0], [[]], {}]
CHARTS = [
    "[Intro (4): piano, bass; low]\n[Verse]\n| C | G/B | Am . . G | F | x2\n[Pre-chorus] Dm Em F G\n[Chorus +2]",
    '["Odd [one]" (?): as chorus; tune B] |: 2/4 I V7/ii | ? N.C. :| x3 %',
    "INTRO: 4 bars; verse * 8 / chorus 8 x2, Verse 2 (8)",
    "B♭ – F – G:min – E♭Δ7(#11) C6/9 E5",
    "F# minor",
    "5-8, 12",
]
WORDS = [*'[]()|:;,%?./-+*#"\\\n\t x0123456789²٣İſø♭\0\ud800', *re.findall(r"\w+", " ".join(CHARTS)), "9" * 5000]


def mutate(data, pieces, rng):
    """Bytes or text, with a few stretches replaced, dropped or repeated."""
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        at = rng.randrange(min(len(data), rng.choice([64, 10**9, 10**9])) + 1)
        stretch = data[at : at + rng.choice([1, 2, 5, 40])]
        new = rng.choice([*pieces(), data[:0], stretch * rng.choice([2, 2, 2, 9, 3000])])
        data = data[:at] + new + data[at + rng.choice([0, len(new), len(new), 3]) :]
    return data


def midi_case(rng):
    return mutate(
        rng.choice(FILES), lambda: [rng.choice(EVENTS), rng.randbytes(1), rng.randbytes(1), rng.randbytes(4)], rng
    )


@cache
def plan_document():
    return zlib.decompress(base64.b64decode(b"".join(piece.split()[2] for piece in pack(planned_song()))))


def plan_case(rng):
    """A sound file whose plan has one value changed."""
    node = plan = json.loads(plan_document())
    while True:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (node[key] and isinstance(node[key], list | dict)) or rng.random() < 0.15:
            break
        node = node[key]
    node[key] = rng.choice(VALUES)
    piece = b"Bandstand/1 0 " + base64.b64encode(zlib.compress(json.dumps(plan).encode()))
    with patch("tokenizer.midi.write.pack", return_value=[piece]):
        return write_midi(planned_song())


def text_case(rng):
    return mutate(rng.choice(CHARTS), lambda: rng.sample(WORDS, 4), rng)


def check_file(data):
    song = read_midi(data)
    assert np.array_equal(np.diff(song.bar_ticks), [bar.ticks for bar in song.bars]) and song.bar_ticks[0] == 0
    assert all(bar.ticks > 0 and len(bar.chords) == bar.meter.beats for bar in song.bars)
    assert all(np.all(track.notes["tick"] < song.bar_ticks[-1]) for track in song.tracks)
    try:
        again = read_midi(write_midi(song))
        forms = parse_chart(format_chart(song), None, None, main_meter(song), own_meters=True)
    except BandstandError as error:
        raise AssertionError("what was read cannot be saved and reopened") from error
    assert sum(form.bars for form in forms) == len(song.bars)
    for track, saved in zip(song.tracks, again.tracks, strict=True):
        assert sorted(track.notes.tolist()) == sorted(saved.notes.tolist())
    assert contents(again) | {"tracks": None} == contents(song) | {"tracks": None}


def check_text(text):
    parsers = [names.parse_key, names.parse_meter, names.parse_genre, names.parse_roles, names.parse_instrument]
    for parse in (*parsers, partial(names.parse_bars, count=16), partial(parse_chords, key=None, meter=Meter(6, 8))):
        with suppress(BandstandError):
            parse(text)
    forms = parse_chart(text, "C G", Key(), Meter())
    assert all(len(bar) == 4 for form in forms for bar in form.chords)
    try:
        again = parse_chart(format_forms(forms, Key()), None, Key(), Meter())
    except BandstandError as error:
        assert "more than" in str(error), "the resolved chart cannot be read"
    else:
        assert [(f.name, f.letter, f.bars) for f in again] == [(f.name, f.letter, f.bars) for f in forms]


TARGETS = {"midi": (midi_case, check_file), "plan": (plan_case, check_file), "text": (text_case, check_text)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("seconds", type=float)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    make, check = TARGETS[arguments.target]
    warnings.simplefilter("error")
    cases, refused, findings, slowest, end = 0, 0, 0, 0.0, time.monotonic() + arguments.seconds
    while time.monotonic() < end and findings < 5:
        case, start = make(random.Random(f"{arguments.seed} {cases}")), time.process_time()
        try:
            try:
                check(case)
            except BandstandError:
                refused += 1
            slowest = max(slowest, seconds := time.process_time() - start)
            assert seconds < SLOW_SECONDS, f"took {seconds:.1f} s"
        except Exception:
            findings += 1
            print(f"case {cases}: {case!a:.200}\n{traceback.format_exc(limit=-2)}")
        cases += 1
    print(f"{cases:,} cases, {refused:,} refused, {findings} findings, slowest {slowest:.2f} s")
    return bool(findings)


if __name__ == "__main__":
    sys.exit(main())
