"""Charts to start from, and songs to cover. Bandstand composed each MIDI file from the preset of its name."""

from pathlib import Path
from typing import Any

# Arguments of `compose`, by title.
PRESETS: dict[str, dict[str, Any]] = {
    "Sunday pop": {
        "structure": "[Intro (4): piano, bass; low] C G Am F\n[Verse (8)] C G Am F\n[Chorus (8): high] F G C Am\n"
        "[Outro (4): low] F G C C",
        "genre": "pop",
        "bpm": 104,
        "key": "C major",
        "meter": "4/4",
        "feel": "straight",
        "tracks": ["melody", "piano", "guitar", "bass", "drums"],
        "instruments": {"melody": 73, "piano": 0, "guitar": 25, "bass": 33},
    },
    "Garage rock": {
        "structure": "[Intro (4): guitar, bass, drums] Em Em G A\n[Verse (8)] Em Em G A\n[Chorus (8): high] C G D Em\n"
        "[Outro (4): high] C D Em Em",
        "genre": "rock",
        "bpm": 132,
        "key": "E minor",
        "meter": "4/4",
        "feel": "straight",
        "tracks": ["melody", "guitar", "bass", "drums"],
        "instruments": {"melody": 65, "guitar": 29, "bass": 34},
    },
    "Slow ballad": {
        "structure": "[Intro (4): piano; low] Eb Bb/D Cm Ab\n[Verse (8): low] Eb Bb/D Cm Ab\n"
        "[Chorus (8)] Ab Bb Gm Cm Fm7 Bb Eb Eb",
        "genre": "pop",
        "bpm": 72,
        "key": "Eb major",
        "meter": "4/4",
        "feel": "straight",
        "tracks": ["melody", "piano", "bass", "strings", "drums"],
        "instruments": {"piano": 0, "strings": 48},
    },
    "Blues shuffle": {
        "structure": "[Verse (12)] A7 D7 A7 A7 D7 D7 A7 A7 E7 D7 A7 E7\n"
        "[Solo (12): high] A7 D7 A7 A7 D7 D7 A7 A7 E7 D7 A7 A7",
        "genre": "blues",
        "bpm": 112,
        "key": "A major",
        "meter": "4/4",
        "feel": "swing",
        "tracks": ["melody", "piano", "guitar", "bass", "drums"],
        "instruments": {"melody": 22, "guitar": 27},
    },
    "Country waltz": {
        "structure": "[Intro (4): guitar, bass] G C D7 G\n[Verse (16)] G G C G G Em Am D7\n"
        "[Chorus (8)] C C G Em C D7 G G",
        "genre": "country",
        "bpm": 108,
        "key": "G major",
        "meter": "3/4",
        "feel": "straight",
        "tracks": ["melody", "piano", "guitar", "bass", "drums"],
        "instruments": {"melody": 40, "guitar": 25, "bass": 32},
    },
    "Surprise me": {},
}


def example_files() -> dict[str, Path]:
    """By title: sunday-pop.mid is "Sunday pop"."""
    return {path.stem.replace("-", " ").capitalize(): path for path in sorted(Path(__file__).parent.glob("*.mid"))}
