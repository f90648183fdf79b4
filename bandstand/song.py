"""The song that every job returns: it can be saved, described, and changed without writing new notes."""

from __future__ import annotations

import io
from collections.abc import Iterable
from dataclasses import fields, replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from tokenizer import song as base
from tokenizer.chart import format_chart, main_key
from tokenizer.errors import BandstandError
from tokenizer.files import write_whole
from tokenizer.instruments import KITS
from tokenizer.midi import to_score, write_midi
from tokenizer.names import ROLE_WORDS, parse_instrument
from tokenizer.spelling import spell_chord, spell_key, transpose_chord
from tokenizer.theory import ROLES, Key
from tokenizer.typed import folded, quoted, suggestion

if TYPE_CHECKING:
    from symusic.core import ScoreTick

AUDIO_KINDS = ("wav", "flac", "ogg", "mp3")
KINDS = ("mid", "midi", *AUDIO_KINDS, "png")
SLOWEST_BPM, FASTEST_BPM = 20, 400
LONGEST_QUARTER_MICROSECONDS = 0xFFFFFF  # what a MIDI tempo can hold

Tracks = str | int | Iterable[str | int]


class Song(base.Song):
    @classmethod
    def of(cls, song: base.Song) -> Song:
        return cls(**{field.name: getattr(song, field.name) for field in fields(song)})

    @property
    def key(self) -> Key:
        """The key of most bars."""
        return main_key(self.bars)

    @property
    def bpm(self) -> float:
        """The middle bar's tempo, with the bars in order of tempo."""
        return sorted(bar.bpm for bar in self.bars)[len(self.bars) // 2]

    def save(self, path: str | Path) -> None:
        """Write the file that the ending asks for (see `KINDS`), whole or not at all."""
        write_whole(path, self.to_bytes(kind_of(path)))

    def to_bytes(self, kind: str = "mid") -> bytes:
        """The file of one of `KINDS`."""
        if kind in AUDIO_KINDS:
            from bandstand.sound.band import Band
            from bandstand.sound.mix import mix, write_audio

            audio = io.BytesIO()
            write_audio(mix(Band(self)), audio, kind)
            return audio.getvalue()
        if kind == "png":
            from bandstand.roll import draw_roll

            return draw_roll(self)
        return write_midi(self)

    def to_score(self) -> ScoreTick:
        """A symusic Score, which every job also takes."""
        return to_score(self)

    def to_dict(self) -> dict[str, Any]:
        """The key, the tracks and every bar's plan, as JSON values."""
        labels = [section.label for section in self.sections for _ in range(section.bars)]
        return {
            "key": spell_key(self.key),
            "tracks": [
                {"name": track.name, "program": int(track.program), "role": track.role} for track in self.tracks
            ],
            "bars": [
                {
                    "key": spell_key(bar.key),
                    "meter": str(bar.meter),
                    "bpm": round(float(bar.bpm), 2),
                    "section": label,
                    "chords": [spell_chord(chord, bar.key) for chord in bar.chords],
                }
                for bar, label in zip(self.bars, labels, strict=True)
            ],
        }

    def chart(self) -> str:
        """The sections and chords, as text that `compose` and `analyze` read."""
        return format_chart(self)

    def transposed(self, semitones: int) -> Song:
        """In another key. Drums stay as they are."""
        if not isinstance(semitones, Integral) or abs(semitones) > 127:
            raise BandstandError(f"{quoted(semitones)} is not a number of semitones to move by.", "semitones")
        bars = []
        for bar in self.bars:
            key = bar.key.transposed(semitones)
            bars.append(replace(bar, key=key, chords=tuple(transpose_chord(c, semitones, key) for c in bar.chords)))
        return replace(self, bars=tuple(bars), tracks=tuple(_transposed(track, semitones) for track in self.tracks))

    def at_tempo(self, bpm: float) -> Song:
        """Faster or slower, so that `bpm` is the main tempo. Tempo changes keep their proportions."""
        if not SLOWEST_BPM <= bpm <= FASTEST_BPM:
            raise BandstandError(f"The tempo must be from {SLOWEST_BPM} to {FASTEST_BPM} beats a minute.", "bpm")
        factor = bpm / self.bpm
        tempos = tuple((tick, max(round(microseconds / factor), 1)) for tick, microseconds in self.tempos)
        if max(microseconds for _, microseconds in tempos) > LONGEST_QUARTER_MICROSECONDS:
            raise BandstandError("At that tempo, the song's slowest part would be too slow for a MIDI file.", "bpm")
        return replace(self, tempos=tempos, bars=tuple(replace(bar, bpm=bar.bpm / self.bpm * bpm) for bar in self.bars))

    def with_instrument(self, track: str | int, instrument: str | int) -> Song:
        """The same notes on another instrument: a name or a program from 0. `track` is as in `select_tracks`."""
        program, tracks = parse_instrument(instrument), list(self.tracks)
        for index in select_tracks(self, track, "instruments"):
            if tracks[index].is_drum and program not in KITS:
                kits = ", ".join(KITS.values())
                raise BandstandError(f"{quoted(instrument)} is not a drum kit. Choose from {kits}.", "instruments")
            tracks[index] = replace(tracks[index], program=program)
        return replace(self, tracks=tuple(tracks))


def kind_of(path: str | Path) -> str:
    """Which of `KINDS` a file's ending asks for."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in KINDS:
        endings = ", ".join(f".{known}" for known in KINDS)
        raise BandstandError(f"{quoted(Path(path).name)} must end in one of {endings}.", "path")
    return kind


def select_tracks(song: base.Song, names: Tracks, field: str, *, allow_absent_roles: bool = False) -> tuple[int, ...]:
    """The sorted indices of the tracks that roles, track names or track numbers (from 1) stand for.

    Text may list several with commas. A role that nobody plays is refused, unless `allow_absent_roles`.
    """
    chosen: set[int] = set()
    for name in names if isinstance(names, Iterable) and not isinstance(names, str) else [names]:
        is_whole = not isinstance(name, str) or any(track.name == name for track in song.tracks)
        for word in [name] if is_whole else filter(None, map(str.strip, str(name).split(","))):
            chosen.update(_tracks_called(song, str(word), field, allow_absent_roles))
    return tuple(sorted(chosen))


def _tracks_called(song: base.Song, word: str, field: str, allow_absent_roles: bool) -> list[int]:
    if word.isdecimal() and len(word) < 9 and 1 <= int(word) <= len(song.tracks):
        return [int(word) - 1]
    role = word.lower() if word.lower() in ROLES else ROLE_WORDS.get(word.lower())
    exact = [index for index, track in enumerate(song.tracks) if track.name == word and word not in ROLES]
    playing = [index for index, track in enumerate(song.tracks) if track.role == role]
    alike = [index for index, track in enumerate(song.tracks) if folded(word) and folded(track.name) == folded(word)]
    if found := exact or (playing or alike if word.lower() in ROLES else alike or playing):
        return found
    if role and allow_absent_roles:
        return []
    if word.removeprefix("-").isdecimal():
        raise BandstandError(f"There is no track {word[:9]}: this song has tracks 1 to {len(song.tracks)}.", field)
    roles = list(dict.fromkeys(track.role for track in song.tracks))
    listed = f"It has {', '.join(roles)}."
    hint = listed if role else suggestion(word, [*(track.name for track in song.tracks), *roles], listed)
    raise BandstandError(f"This song has no {quoted(word)} track. {hint}", field)


def _transposed(track: base.Track, semitones: int) -> base.Track:
    if track.is_drum:
        return track
    notes = track.notes.copy()
    notes["pitch"] += semitones
    if np.any((notes["pitch"] < 0) | (notes["pitch"] > 127)):
        raise BandstandError(f"That would move {quoted(track.name)} beyond the notes that MIDI has.", "semitones")
    return replace(track, notes=notes)
