"""MIDI files in and out."""

from tokenizer.midi.read import read_midi
from tokenizer.midi.write import write_midi

__all__ = ["read_midi", "write_midi"]
