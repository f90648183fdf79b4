"""MIDI files in and out."""

from tokenizer.midi.read import Score, read_midi
from tokenizer.midi.write import to_score, write_midi

__all__ = ["Score", "read_midi", "to_score", "write_midi"]
