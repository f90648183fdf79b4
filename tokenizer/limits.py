"""The most that one song may hold."""

from tokenizer.errors import BandstandError

MAX_FILE_BYTES = 10 * 1024 * 1024
MAX_RECORDING_BYTES = 300 * 1024 * 1024
MAX_RECORDING_MINUTES = 15
MAX_BARS = 2_000
MAX_TRACKS = 128
MAX_NOTES = 200_000
MAX_EVENTS = 1_000_000  # note-ons, note-offs, controllers and bends together
MAX_META_EVENTS = 100_000  # lyrics, tempos, markers and SysEx together
MAX_BAR_QUARTERS = 32
MAX_CHART_CHARACTERS = 200_000


def check_limit(count: int, limit: int, things: str, field: str | None = None) -> None:
    """Refuse a song that has over `limit` of `things`."""
    if count > limit:
        raise BandstandError(f"This song has more than {limit:,} {things}, the most that Bandstand takes.", field)
