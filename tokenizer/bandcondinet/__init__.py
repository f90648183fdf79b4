"""BandCondiNet's token format: a sequence for each track.

    track = Bar ((Rest | cell) Bar)+

Chords, sections, the instrument and the expert features are conditions, not tokens.
"""
