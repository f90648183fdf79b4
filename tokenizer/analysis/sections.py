"""Divides a song into named sections."""

from __future__ import annotations

from dataclasses import replace

from tokenizer.song import Section, Song


def find_sections(song: Song) -> Song:
    """The song with `sections` set. Its roles and chords must be known."""
    letters: dict[object, int] = {}
    sections = []
    for start in range(0, len(song.bars), 8):
        bars = song.bars[start : start + 8]
        letter = letters.setdefault(tuple(bar.chords[0].root for bar in bars), len(letters))
        sections.append(Section(f"Verse {chr(65 + letter % 26)}", "verse", letter, len(bars)))
    return replace(song, sections=tuple(sections))
