"""Notices of what a file holds and a Song has no place for."""

import numpy as np

from tokenizer.midi import events as e
from tokenizer.midi.events import Events, Meta
from tokenizer.midi.words import CHORD_PREFIX, PLAN_PREFIX, one_line
from tokenizer.song import Song

_KEPT_KINDS = {e.MARKER, e.CUE, e.PORT, e.TEMPO, e.TIME_SIGNATURE}
_CHANNEL_PREFIX = 0x20  # says only which channel the next events speak of
_NAMES = {
    e.SYSEX: "synthesizer settings (SysEx)",
    e.COPYRIGHT: "copyright line",
    e.TEXT: "comments",
    e.LYRIC: "second set of lyrics",
    e.TRACK_NAME: "title and unused names",
    e.INSTRUMENT_NAME: "title and unused names",
    e.KEY_SIGNATURE: "own key signatures (the key is found from the notes)",
}


def losses(events: Events, song: Song, sung: list[Meta]) -> list[str]:
    """`sung` are the events that were kept as lyrics."""
    messages = events.messages
    onsets, releases = (np.sort(messages.second[messages.kind == kind]) for kind in (e.NOTE_ON, e.NOTE_OFF))
    played = {
        "aftertouch": np.isin(messages.kind, (e.KEY_PRESSURE, e.PRESSURE)).any(),
        # One value throughout, or the onset's own, is a program's habit and not how the keys were let go.
        "release velocities": len(np.unique(releases)) > 1 and not np.array_equal(releases, onsets[onsets > 0]),
    }
    lost = [name for name, is_present in played.items() if is_present]
    lost += dict.fromkeys(_NAMES.get(kind, "sequencer data") for kind in sorted(_lost_kinds(events, song, set(sung))))
    listed = " or ".join(filter(None, (", ".join(lost[:-1]), *lost[-1:])))
    notices = [f"What you save will not have the file's {listed}."] if lost else []
    if any("\ufffd" in text for text in (*(track.name for track in song.tracks), *(name for _, name in song.markers))):
        notices.append("Some letters in the file's names or markers are not UTF-8, and show as \ufffd.")
    return notices


def _lost_kinds(events: Events, song: Song, sung: set[Meta]) -> set[int]:
    names = {"", *(track.name for track in song.tracks)}
    ours = PLAN_PREFIX.encode(), CHORD_PREFIX.encode()

    def is_kept(meta: Meta) -> bool:
        if meta.kind in (e.TRACK_NAME, e.INSTRUMENT_NAME):
            return one_line(meta.text) in names
        if meta.kind in (e.TEXT, e.LYRIC):
            return meta in sung or meta.data.startswith(ours)
        return song.has_plan if meta.kind == e.KEY_SIGNATURE else meta.kind in _KEPT_KINDS

    return {m.kind for m in events.metas if m.data.strip() and m.kind != _CHANNEL_PREFIX and not is_kept(m)}
