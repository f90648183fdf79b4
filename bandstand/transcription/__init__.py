"""Recordings as songs: published networks hear the pitches, and rules find the drums, beats, bars and roles."""
