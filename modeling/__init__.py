"""Tokens to tokens: the two networks and their decoding."""
