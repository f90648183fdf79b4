"""Hear a song as a musician does: its feel, roles, chords, keys and sections."""

from __future__ import annotations

from dataclasses import replace

from tokenizer.analysis.chords import find_chords
from tokenizer.analysis.keys import find_keys
from tokenizer.analysis.roles import find_roles
from tokenizer.analysis.sections import find_sections
from tokenizer.analysis.timing import find_timing
from tokenizer.song import Song

__all__ = ["analyze", "find_form"]


def analyze(song: Song) -> Song:
    """The song with its whole plan worked out from the notes, which are left as they are."""
    return find_form(find_chords(find_roles(find_timing(song))))


def find_form(song: Song) -> Song:
    """The rest of the plan, once the feel, the roles and the chords are known."""
    # Keys come twice: they help to find the sections, which then show where a key changes.
    return replace(find_keys(find_sections(find_keys(song))), has_plan=True)
