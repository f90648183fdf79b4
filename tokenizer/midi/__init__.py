"""MIDI files in and out."""

from tokenizer.midi.read import read_midi

__all__ = ["read_midi"]
