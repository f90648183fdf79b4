"""The words in a file: track names, markers and lyrics."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tokenizer.midi.events import CUE, INSTRUMENT_NAME, LYRIC, MARKER, TEXT, TRACK_NAME, Events, Meta
from tokenizer.song import Track

CHORD_PREFIX = "Chord: "
PLAN_PREFIX = "Bandstand/"
MAX_NAME_CHARACTERS = 200

_NOT_SUNG = (b"@", b"%", CHORD_PREFIX.encode(), PLAN_PREFIX.encode())  # "@" heads karaoke fields and "%" chords
_FEWEST_SYLLABLES = 24  # timed text events that are a song's words rather than comments


def one_line(text: str) -> str:
    """A name without padding or control characters."""
    return " ".join("".join(c if c.isprintable() else " " for c in text[:MAX_NAME_CHARACTERS]).split())


def chunk_names(events: Events) -> dict[int, str]:
    """The first name of each of the file's tracks, or else of its instrument."""
    names: dict[int, str] = {}
    for meta in events.of_kind(TRACK_NAME) + events.of_kind(INSTRUMENT_NAME):
        if not names.get(meta.chunk):
            names[meta.chunk] = one_line(meta.text)
    return names


def read_markers(events: Events) -> tuple[tuple[int, str], ...]:
    return tuple((meta.tick, name) for meta in events.of_kind(MARKER, CUE) if (name := one_line(meta.text)))


def sung_events(events: Events) -> list[Meta]:
    """The lyric events, or the text events where a karaoke file keeps its words in those."""
    lyrics, texts = events.of_kind(LYRIC), events.of_kind(TEXT)
    is_karaoke = any(meta.data.startswith(b"@K") for meta in texts)
    by_chunk = _by_chunk([meta for meta in texts if meta.data and not meta.data.startswith(_NOT_SUNG)])
    syllables = max(by_chunk.values(), key=_moments, default=[])
    is_sung = is_karaoke or _moments(syllables) >= _FEWEST_SYLLABLES
    return syllables if is_sung and _moments(syllables) > 2 * _moments(lyrics) else lyrics


def with_lyrics(tracks: Sequence[Track], chunks: Sequence[int], sung: list[Meta], resolution: int) -> list[Track]:
    """Words stay with their own track. Where it has no notes, or a whole band's, they go to the part they follow."""
    lyrics: defaultdict[int, list[tuple[int, str]]] = defaultdict(list)
    groups = _by_chunk([meta if meta.chunk in chunks else meta._replace(chunk=-1) for meta in sung])
    for chunk, metas in groups.items():
        ticks = np.unique([meta.tick for meta in metas])
        singers = [index for index, own in enumerate(chunks) if chunk in (own, -1)]
        singer = max(singers, key=lambda index: _follows(tracks[index], ticks, resolution // 6))
        # Lyrics are never shown, so bytes that are not UTF-8 can be carried through to the saved file.
        lyrics[singer] += [(meta.tick, meta.data.decode(errors="surrogateescape")) for meta in metas]
    return [
        replace(track, lyrics=tuple(sorted(lyrics[index], key=lambda lyric: lyric[0]))) if index in lyrics else track
        for index, track in enumerate(tracks)
    ]


def _by_chunk(metas: list[Meta]) -> dict[int, list[Meta]]:
    groups = defaultdict(list)
    for meta in metas:
        groups[meta.chunk].append(meta)
    return groups


def _moments(metas: list[Meta]) -> int:
    return len({meta.tick for meta in metas})


def _follows(track: Track, ticks: np.ndarray, slack: int) -> float:
    """How nearly `track` has one note for each of `ticks`, and no others."""
    if track.is_drum:
        return -1.0
    onsets = track.notes["tick"]
    met = np.searchsorted(onsets, ticks + slack, side="right") > np.searchsorted(onsets, ticks - slack)
    return np.count_nonzero(met) / (len(ticks) + len(onsets))
