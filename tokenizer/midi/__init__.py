"""MIDI files in and out."""

from tokenizer.midi.events import is_recording
from tokenizer.midi.read import Score, read_midi
from tokenizer.midi.write import to_score, write_midi

__all__ = ["Score", "is_recording", "read_midi", "to_score", "write_midi"]
