"""The genres on offer, and what each asks of a band."""

from __future__ import annotations

from tokenizer import theory

# The bundled model's songs in these genres cannot be told from those of the nearest one, so they are not offered.
_PLAYED_AS = {"easy listening": "pop", "new age": "pop", "latin": "pop"}
GENRES = tuple(genre for genre in theory.GENRES if genre not in _PLAYED_AS)
OPEN_GENRES = ("pop", "rock", "r&b", "country", "jazz", "electronic", "reggae", "blues")
_ON_GUITAR = ("rock", "metal", "country", "folk", "blues", "reggae")
_DRUMLESS = ("new age", "folk")


def played_as(genre: str) -> str:
    return _PLAYED_AS.get(genre, genre)


def genre_notices(genre: str | None) -> tuple[str, ...]:
    if genre not in _PLAYED_AS:
        return ()
    return (f"The band has no {genre} style of its own, so it plays the nearest, {_PLAYED_AS[genre]}.",)


def harmony_roles(genre: str) -> tuple[str, str]:
    """The instrument that a genre is built on, and then the other."""
    return ("guitar", "piano") if genre in _ON_GUITAR else ("piano", "guitar")


def left_out(genre: str | None) -> tuple[str, ...]:
    """The roles that an open band never has. Left free, the model usually gives a classical one a drum kit."""
    return ("drums",) if genre == "classical" else ()


def dispensable(genre: str) -> frozenset[str]:
    """The roles that an open band may do without."""
    return frozenset({"strings", harmony_roles(genre)[1], *["drums"] * (genre in _DRUMLESS)})
