"""The instruments that each role may be given, and where each one can play."""

from __future__ import annotations

from collections.abc import Mapping

from tokenizer.errors import BandstandError
from tokenizer.instruments import KITS
from tokenizer.names import parse_instrument, parse_role
from tokenizer.quantise import REGISTERS, Voicing
from tokenizer.theory import ROLES
from tokenizer.typed import quoted

# The General MIDI programs that the model chooses among where the user has not.
PROGRAMS = {
    "melody": (11, 22, 26, 56, 65, 66, 71, 73),
    "piano": (0, 1, 2, 4, 5, 16, 17, 18),
    "guitar": (24, 25, 26, 27, 29, 30),
    "bass": (32, 33, 34, 35, 38),
    "strings": (48, 49, 50, 52, 61, 89),
    "drums": (0, 8, 16, 24, 25, 32, 40),
}
_VELOCITIES = (96, 80, 78, 94, 70, 92)  # in the order of the roles
# From each program on: the lowest and highest pitch that sounds well.
_RANGES = {
    0: (28, 96), 8: (53, 96), 11: (53, 89), 12: (45, 96), 16: (36, 96), 22: (57, 96), 23: (36, 91), 24: (40, 86),
    32: (28, 62), 40: (55, 96), 41: (48, 86), 42: (36, 76), 43: (28, 62), 44: (36, 93), 52: (43, 84), 55: (40, 86),
    56: (54, 84), 57: (40, 72), 58: (28, 60), 59: (54, 82), 60: (41, 77), 61: (40, 86), 64: (56, 88), 65: (49, 81),
    66: (44, 76), 67: (36, 69), 68: (58, 91), 69: (52, 81), 70: (34, 72), 71: (50, 91), 72: (74, 106), 73: (60, 96),
    80: (28, 96),
}  # fmt: skip
_LINE_REACH = 10  # semitones on each side of its middle that a melody or bass line needs


def pitch_range(program: int) -> tuple[int, int]:
    return _RANGES[max(first for first in _RANGES if first <= program)]


def octave_into_range(program: int, middle: float) -> int:
    """The octaves, in semitones, that best fit a line around `middle` to an instrument. 0 if it already fits."""
    lowest, highest = pitch_range(program)

    def misfit(move: int) -> float:
        outside = max(lowest - (middle + move - _LINE_REACH), 0) + max(middle + move + _LINE_REACH - highest, 0)
        return outside + abs(move) / 4

    return min(range(-48, 49, 12), key=misfit)


def new_voicing(role: int, program: int, shift: int) -> Voicing:
    """For a track that has no notes yet, in a key that `shift` moves to C."""
    octave = -octave_into_range(program, REGISTERS[role] - shift) if role in REGISTERS else 0
    return Voicing(octave, _VELOCITIES[role])


def parse_instruments(instruments: Mapping[str, str | int] | None) -> dict[str, int]:
    """Programs by role."""
    programs = {parse_role(role, "instruments"): parse_instrument(name) for role, name in (instruments or {}).items()}
    if programs.get("drums", 0) not in KITS:
        raise BandstandError(f"The drums need a kit: {', '.join(KITS.values())}.", "instruments")
    return programs


def check_in_band(roles: list[str], band: tuple[str, ...], field: str) -> None:
    for role in roles:
        if role not in band:
            raise BandstandError(f"{quoted(role)} is asked for, but is not among the tracks: {', '.join(band)}.", field)


def slots_of(roles: tuple[str, ...]) -> list[int]:
    """SymPAC's slot for each track. It has two for each accompanying role."""
    slots = [2 * ROLES.index(role) + roles[:index].count(role) for index, role in enumerate(roles)]
    for role in set(roles):
        most = 1 if role in ("melody", "drums") else 2
        if roles.count(role) > most:
            raise BandstandError(
                f"A band can have {('one', 'two')[most - 1]} {role} track{'s' * (most - 1)} at most.", "tracks"
            )
    return slots
