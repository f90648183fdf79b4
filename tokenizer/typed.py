"""What every parser of typed text shares: plain spellings, and the nearest word to a mistake."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

_PLAIN = str.maketrans(
    {"♭": "b", "♯": "#", "♮": "", "×": "x", "∆": "Δ", "△": "Δ", "˚": "°", "Ø": "ø", "⁄": "/", "’": "'"}
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("│¦‖", "|")
    | dict.fromkeys("\ufeff\u200b\u200c\u200d\u200e\u200f\u2060\ufe0e\ufe0f\u00ad", "")
)


def plain(text: str) -> str:
    """`text` with one kind of space, dash, flat, sharp and line end, and no blank lines."""
    text = re.sub("[\ud800-\udfff]", "\ufffd", text)  # what a shell makes of bytes that are not text
    lines = unicodedata.normalize("NFKC", text.translate(_PLAIN)).translate(_PLAIN).splitlines()
    return "\n".join(" ".join(words) for line in lines if (words := line.split()))


def folded(text: str) -> str:
    """`text` without case, spaces or punctuation, for looking it up."""
    return re.sub(r"[\W_]+", "", plain(text).casefold())


def quoted(text: object) -> str:
    """The user's word as a message shows it."""
    word = "".join(letter if letter.isprintable() else " " for letter in str(text)[:41])
    return f"“{word[:40]}…”" if len(word) > 40 else f"“{word}”"


def nearest(word: str, options: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_spelling = {option.casefold(): option for option in options}
    matches = get_close_matches(word[:40].casefold(), by_spelling, n=1, cutoff=cutoff)
    return by_spelling[matches[0]] if matches else None


def suggestion(word: str, options: Iterable[str], otherwise: str) -> str:
    """The sentence that follows "this is not a ..."."""
    match = nearest(word, options)
    return f"Did you mean {quoted(match)}?" if match else otherwise
