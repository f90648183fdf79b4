"""Gives each track its role in the band, and finds the tracks that only double another.

The main melody is the best-scored track (`melody`), unless "none" is far likelier or the track is a whole piano part.
Where the melody rests, the same finder is asked about those bars alone; a single line that it is sure of, and that
keeps out of the melody's way, takes its turn as a melody too. A bass is a bass program in its register, or any low
single line that no other bass covers. The other roles follow the program. A track doubles another when most of its
notes copy that one (`doubling`).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tokenizer.analysis.doubling import copied_shares
from tokenizer.analysis.lines import excerpt, line_of, played_bars
from tokenizer.analysis.melody import heard_scores, hinted_scores
from tokenizer.song import Song, Track

_BASSES = range(32, 40)
_PIANOS = {*range(22), 23, 46, 108, 112, 114}
_GUITARS = {*range(24, 40), *range(104, 108)}

_NO_MELODY = -4.0  # log odds; missing a melody costs a cover more than keeping a line that is none
_TAKES_A_TURN = 1.0  # log odds
_MOST_TURNS = 4  # tracks that are tried
_DOUBLING = 0.75  # share of notes
_ONE_LINE = 1.5  # notes sounding at once, on average


def find_roles(song: Song) -> Song:
    """The song with each track's `role` and `doubles` set."""
    found = [replace(track, role="drums" if track.is_drum else _family(track), doubles=None) for track in song.tracks]
    if pitched := _pitched(song):
        tracks = [song.tracks[index] for index in pitched]
        plays = np.array([played_bars(song, track) for track in tracks])  # (tracks, bars)
        copies = copied_shares(song, tracks)
        hints = hinted_scores(song, tracks)
        scores = heard_scores(song, tracks, copies) + hints
        roles = _backing_roles(song, tracks, plays)
        main = _first_choice(tracks, roles, scores, hints)
        melodies = [] if main is None else _turns(song, tracks, roles, plays, main, scores, hints)
        for melody in melodies:
            roles[melody] = "melody"
        sources = _sources(tracks, roles, melodies, *copies)
        for place, index in enumerate(pitched):
            source = sources.get(place)
            role = "melody" if source in melodies else roles[place]
            found[index] = replace(found[index], role=role, doubles=None if source is None else pitched[source])
    return replace(song, tracks=tuple(found))


def main_melody(song: Song) -> int | None:
    """The index of the track most likely to carry the tune, or None where none does."""
    if not (pitched := _pitched(song)):
        return None
    tracks = [song.tracks[index] for index in pitched]
    roles = _backing_roles(song, tracks, np.array([played_bars(song, track) for track in tracks]))
    hints = hinted_scores(song, tracks)
    choice = _first_choice(tracks, roles, heard_scores(song, tracks) + hints, hints)
    return None if choice is None else pitched[choice]


def _pitched(song: Song) -> list[int]:
    return [index for index, track in enumerate(song.tracks) if not track.is_drum and len(track.notes)]


def _family(track: Track) -> str:
    return "piano" if track.program in _PIANOS else "guitar" if track.program in _GUITARS else "strings"


def _voices(track: Track) -> float:
    """How many notes sound at once, on average, while the track plays."""
    starts = track.notes["tick"]
    ends = starts + np.maximum(track.notes["ticks"], 1)
    covered = np.diff(np.maximum.accumulate(ends), prepend=starts[0])
    return float((ends - starts).sum() / np.minimum(covered, ends - starts).sum())


def _backing_roles(song: Song, tracks: Sequence[Track], plays: np.ndarray) -> list[str]:
    """The role that each track has unless it is the melody."""
    roles = [_family(track) for track in tracks]
    register = [np.median(line_of(song, track)["pitch"]) for track in tracks]
    covered = np.zeros(len(song.bars), bool)
    for index in sorted(range(len(tracks)), key=lambda i: (tracks[i].program not in _BASSES, register[i])):
        track = tracks[index]
        if track.program in _BASSES and register[index] < 60:
            is_bass = True
        elif register[index] >= (48 if len(tracks) == 1 else 53) or track.is_effect:
            is_bass = False
        else:
            is_needed = register[index] < 40 or covered[plays[index]].mean() < 0.5
            is_bass = is_needed and _is_bass_line(song, track)
        if is_bass:
            roles[index] = "bass"
            covered |= plays[index]
    return roles


def _is_bass_line(song: Song, track: Track) -> bool:
    """Whether a low track plays single notes or octaves, and stays low."""
    classes = np.unique(track.notes["tick"] * 12 + track.notes["pitch"] % 12)
    return len(classes) < 1.3 * len(line_of(song, track)) and bool(np.percentile(track.notes["pitch"], 90) < 60)


def _first_choice(tracks: Sequence[Track], roles: Sequence[str], scores: np.ndarray, hints: np.ndarray) -> int | None:
    best = int(scores.argmax())
    upper = [index for index, role in enumerate(roles) if role != "bass"]
    if hints[best] > 0 and scores[best] > _NO_MELODY:
        return best
    if len(tracks) == 1:
        return best if upper and _voices(tracks[best]) < _ONE_LINE else None
    holds_everything = upper == [best] and _voices(tracks[best]) >= _ONE_LINE
    return best if upper and scores[best] > _NO_MELODY and not holds_everything else None


def _turns(
    song: Song,
    tracks: Sequence[Track],
    roles: Sequence[str],
    plays: np.ndarray,
    main: int,
    scores: np.ndarray,
    hints: np.ndarray,
) -> list[int]:
    """The main melody, and then the tracks that carry the tune while it rests."""
    melodies, sung, tried = [main], plays[main], 0
    for index in np.argsort(-scores).tolist():
        alone = plays[index] & ~sung
        if alone.sum() < max(3, 0.65 * plays[index].sum()) or roles[index] == "bass":
            continue
        if tracks[index].is_effect or (hints[index] <= 0 and _voices(tracks[index]) >= _ONE_LINE):
            continue
        cut = excerpt(song, tracks, alone)
        local = dict(zip(cut, heard_scores(song, list(cut.values())) + hints[list(cut)], strict=True))
        if local[index] > max(_TAKES_A_TURN, max(local.values()) - 1):
            melodies.append(index)
            sung = sung | plays[index]
        if (tried := tried + 1) == _MOST_TURNS:
            break
    return melodies


def _sources(
    tracks: Sequence[Track], roles: Sequence[str], melodies: Sequence[int], shares: np.ndarray, delayed: np.ndarray
) -> dict[int, int]:
    """For each doubling, the track that it doubles, which is itself no doubling."""
    # An echo also matches its source when read the wrong way round if the line loops, but less well.
    is_echo = (delayed & (shares > np.maximum(shares.T, _DOUBLING))).any(axis=1)
    weight = [len(np.unique(t.notes["tick"])) * t.notes["velocity"].mean() ** 0.1 for t in tracks]
    originals, sources = list(melodies), {}
    for index in sorted(set(range(len(tracks))) - set(melodies), key=lambda i: (is_echo[i], -weight[i], i)):
        # A riff that the bass and a guitar share is two parts.
        peers = [other for other in originals if (roles[other] == "bass") == (roles[index] == "bass")]
        source = max(peers, key=shares[index].__getitem__, default=None)
        if source is not None and shares[index, source] > _DOUBLING:
            sources[index] = source
        else:
            originals.append(index)
    return sources
