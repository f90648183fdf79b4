"""What follows a chord's root, such as m7b5 or add9, reduced to one of the eleven qualities."""

import re
from typing import NamedTuple

from tokenizer.theory import QUALITIES

_SUFFIX = re.compile(
    r"""(?:(?P<minor>minor|min|mi|m(?!a(?!dd|lt))|-)|(?P<half>ø|hdim|hd|halfdim)|(?P<dim>dim|°|o(?!mit))
    |(?P<aug>aug|\+)|dom)?
    (?P<major>major|maj|ma|Δ|\^|j)?
    (?P<number>69|6/9|13|11|[245679])?
    (?P<changes>(?:sus[24]?|sus7|add[b\#]?(?:13|11|[2469])|[b\#+-](?:13|11|[569])|(?:no|omit)[35]
    |alt|aug|\+|13|11|9)*)""",
    re.VERBOSE,
)


class Reduction(NamedTuple):
    quality: str
    is_exact: bool  # the quality has just the notes that were asked for
    has_third: bool = True


def reduce_suffix(suffix: str) -> Reduction | None:
    """The quality that keeps the chord's third, fifth and seventh, in that order of need. None if it is no chord."""
    spelled = re.sub(r"[(),]", "", re.sub(r"M(?![AaIi])", "maj", suffix)).lower().replace("δ", "Δ")
    found = _SUFFIX.fullmatch(re.sub(r"^(m|min|-)/(?=ma|Δ)", r"\1", spelled))
    if not found:
        return None
    number, changes = found["number"] or "", found["changes"]
    if number == "5" and found["aug"]:
        number = ""
    has_seventh = number in ("7", "9", "11", "13") or found["major"] in ("Δ", "^") or "alt" in changes
    quality = _quality(found, number, changes, has_seventh)
    is_power = quality == "maj" and (number == "5" or changes in ("no3", "omit3"))
    return Reduction(quality, _is_exact(found, number, changes, quality), not is_power)


def _quality(found: re.Match[str], number: str, changes: str, has_seventh: bool) -> str:
    flat_seventh = has_seventh and not found["major"]
    flat_fifth = re.search(r"[b-]5", changes)
    if "sus" in changes or (number in ("2", "4") and not found["minor"]):
        return "sus2" if "sus2" in changes or number == "2" else "sus4"
    if found["half"] or (found["minor"] and flat_fifth and flat_seventh):
        return "hd7"
    if found["dim"] or (found["minor"] and flat_fifth):
        return "dim7" if flat_seventh else "dim"
    if found["minor"]:
        return "min7" if flat_seventh else "min"
    if found["aug"] or re.search(r"[#+]5|aug|\+$", changes):
        return "aug"
    if has_seventh:
        return "7" if flat_seventh else "maj7"
    return "maj"


def _is_exact(found: re.Match[str], number: str, changes: str, quality: str) -> bool:
    if found["major"] and quality not in ("maj", "maj7"):
        return False
    spelled_out = {"sus2": ("sus2",), "sus4": ("sus", "sus4"), "hd7": ("b5", "-5"), "dim": ("b5", "-5")}
    own_number = {"sus2": "2", "sus4": "4"}.get(quality, "7" if len(QUALITIES[quality]) == 4 else "")
    return number in ("", own_number) and changes in ("", *spelled_out.get(quality, ()))
