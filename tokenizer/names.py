"""Typed names and numbers as values: keys, meters, genres, roles, instruments, sections and bar ranges."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import TypeVar

from tokenizer.errors import BandstandError
from tokenizer.instruments import EVERYDAY, KITS, PROGRAMS
from tokenizer.spelling import pitch_class
from tokenizer.theory import FEELS, GENRES, ROLES, Key, Meter
from tokenizer.typed import folded, plain, quoted, suggestion

T = TypeVar("T")

METERS = ("2/4", "3/4", "4/4", "5/4", "6/4", "7/8", "6/8", "9/8", "12/8")


def _aliases(**words: str) -> dict[str, str]:
    return {alias: name.replace("_", " ") for name, listed in words.items() for alias in listed.split(", ")}


_METER_WORDS = {"c": "4/4", "common": "4/4", "common time": "4/4", "waltz": "3/4"}
_MODES = {"": False, "major": False, "maj": False, "minor": True, "min": True, "m": True, "-": True}
_GENRE_WORDS = _aliases(
    unknown="any, none, auto",
    childhood="children, children's, children's music, kids, nursery, lullaby",
    classical="baroque, opera, orchestral, film score",
    country="bluegrass, western",
    easy_listening="lounge, musical, schlager",
    electronic="edm, dance, electro, electronica, house, techno, trance, synth-pop, eurodance",
    folk="singer-songwriter, acoustic, chanson",
    hip_hop="rap, hip hop/rap, trap",
    jazz="swing, bebop, big band, ragtime",
    latin="bossa, bossa nova, salsa, samba, tango",
    metal="heavy metal",
    new_age="ambient",
    pop="ballad, dance-pop, k-pop, j-pop, new wave",
    reggae="ska, dub",
    rock="punk, indie, grunge, alternative, hard rock, soft rock, pop rock, rock and roll, rock 'n' roll",
) | dict.fromkeys(("rnb", "r and b", "rhythm and blues", "r&b/soul", "soul", "funk", "disco", "gospel"), "r&b")
_FEEL_WORDS = _aliases(
    straight="even, none", swing="swung, shuffle, swing 8, swing 8ths", swing16="swing 16ths, shuffle 16, swung 16ths"
)
ROLE_WORDS = _aliases(
    melody="vocal, vocals, voice, vox, lead, tune, singer",
    piano="keys, keyboard, keyboards, organ, rhodes",
    guitar="guitars, gtr",
    bass="bass guitar, bassline",
    strings="string, pad, pads, orchestra",
    drums="drum, kit, drum kit, percussion",
)
SECTION_WORDS = _aliases(
    intro="intro, introduction, opening, prelude, pickup, fadein",
    verse="verse, vers, verso, strophe, strofa, couplet, stanza, rap, prechorus, prerefrain, build, buildup, lift",
    chorus="chorus, refrain, refrein, hook, postchorus, drop, coro, ritornello, estribillo",
    bridge="bridge, middle8, middleeight, pont, puente, transition",
    inst="inst, instr, instrumental, solo, interlude, break, breakdown, riff, vamp, turnaround, link",
    outro="outro, ending, end, coda, tag, finale, fadeout",
    silence="silence, rest, pause, tacet, countin",
)


def _look_up(word: object, table: Mapping[str, T], field: str, hint: str) -> T:
    values = {folded(name): value for name, value in table.items()}
    if (spelling := folded(str(word)[:200])) in values:
        return values[spelling]
    raise BandstandError(f"{quoted(word)} is not a choice for {field}. {suggestion(str(word), table, hint)}", field)


def choose(word: str, options: Iterable[str], field: str, aliases: Mapping[str, str] | None = None) -> str:
    """The one of `options` that `word` spells, whatever its case and punctuation."""
    listed = {option: option for option in options}
    if isinstance(word, str) and word in listed:
        return word
    return _look_up(word, {**(aliases or {}), **listed}, field, f"Choose from {', '.join(listed)}.")


def parse_key(text: str) -> Key:
    """Such as "A minor", "Am", "b♭", "F sharp maj". A letter alone is major."""
    spelled = re.sub(r"(?i)[ -]?sharp", "#", re.sub(r"(?i)[ -]?flat", "b", plain(str(text)[:200])))
    found = re.fullmatch(r"(?i)(?:key of |in )?([a-g]) ?([#b]?)(?:[ :_-](?=.))?(.*)", spelled)
    if not found:
        raise BandstandError(f"{quoted(text)} is not a key. Write one such as C major or F# minor.", "key")
    tonic, mode = found[1].upper() + found[2].lower(), "major" if found[3] == "M" else found[3].lower().rstrip(".")
    if mode not in _MODES:
        options = (f"{tonic} major", f"{tonic} minor")
        hint = suggestion(f"{tonic} {mode}", options, "Write one such as C major or F# minor.")
        raise BandstandError(f"{quoted(text)} is not a key. {hint}", "key")
    return Key(pitch_class(tonic), _MODES[mode])


def parse_meter(text: str) -> Meter:
    spelled = plain(str(text)).lower()
    spelled = _METER_WORDS.get(spelled, re.sub(r" ?[/:-] ?| ", "/", spelled.removesuffix(" time")))
    if spelled not in METERS:
        raise BandstandError(f"{quoted(text)} is not a meter to write in. Choose from {', '.join(METERS)}.", "meter")
    return Meter(*map(int, spelled.split("/")))


def parse_genre(text: str | None) -> str:
    return choose(text, GENRES, "genre", _GENRE_WORDS) if text and plain(str(text)) else "unknown"


def parse_feel(text: str) -> str:
    return choose(text, FEELS, "feel", _FEEL_WORDS)


def parse_role(text: str, field: str = "tracks") -> str:
    return choose(text, ROLES, field, ROLE_WORDS)


def parse_roles(roles: str | Iterable[str], field: str = "tracks") -> tuple[str, ...]:
    """Text such as "piano, bass and drums", or a list, in the order given. A role named twice is two tracks."""
    text = plain(roles if isinstance(roles, str) else ",".join(map(str, roles)))
    items = [item.strip() for item in re.split(r"(?i)[,;+&/\n]|\band\b", text)]
    words = [word for item in items for word in ([item] if item.lower() in ROLE_WORDS else item.split())]
    return tuple(parse_role(word, field) for word in words)


def parse_instrument(instrument: str | int) -> int:
    """A General MIDI program, counted from 0, from its number or its name. Drum kits have names too."""
    spelled = plain(str(instrument))
    if re.fullmatch(r"-?\d{1,9}", spelled) and instrument != "808":
        if not 0 <= int(spelled) < len(PROGRAMS):
            raise BandstandError(f"There is no instrument {spelled}: programs run from 0 to 127.", "instruments")
        return int(spelled)
    table = {name: program for program, name in (*enumerate(PROGRAMS), *KITS.items())} | EVERYDAY
    return _look_up(spelled, table, "instruments", "Give a name such as flute, or a program from 0 to 127.")


def instrument_name(program: int, is_drum: bool = False) -> str:
    """A kit without a name of its own is a variant of the one below it."""
    return KITS[max(kit for kit in KITS if kit <= program)] if is_drum else PROGRAMS[program]


def section_label(name: str) -> str | None:
    """Which of the seven labels a section's name stands for: "Guitar solo 2" is "inst". None if it does not say."""
    words = re.findall(r"[^\W\d_]+|\d+", plain(name[:200]).casefold())
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if label := SECTION_WORDS.get(word + following) or SECTION_WORDS.get(word):
            return label
    return None


def parse_bars(spec: str | int | Iterable[int], count: int) -> tuple[int, ...]:
    """Bars such as "5-8, 12", counted from 1, as sorted indices from 0. "9-" runs to the end."""
    if isinstance(spec, Iterable) and not isinstance(spec, str):
        spans = [_bar_span(str(int(bar) if isinstance(bar, Integral) else bar), count) for bar in spec]
    else:
        text = re.sub(r"\b(bars?|measures?|and)\b", " ", plain(str(spec)).lower())
        text = re.sub(r" ?(-|\.\.+|:|\bto\b|\bthrough\b) ?", "-", plain(text))
        spans = [_bar_span(part, count) for part in dict.fromkeys(re.findall(r"[^,;&\s]+", text))]
    if not spans:
        raise BandstandError("No bars are chosen. Write them as 5-8, 12.", "bars")
    return tuple(sorted(set().union(*spans)))


def _bar_span(part: str, count: int) -> range:
    if part == "all":
        return range(count)
    found = re.fullmatch(r"(\d{1,9})(-(?:(\d{1,9})|end)?)?", part)
    if not found:
        raise BandstandError(f"{quoted(part)} is not a bar or a range of bars. Write them as 5-8, 12.", "bars")
    first = int(found[1])
    last = int(found[3] or count) if found[2] else first
    for bar in (first, last):
        if not 1 <= bar <= count:
            raise BandstandError(f"There is no bar {bar}: this song has bars 1 to {count}.", "bars")
    if last < first:
        raise BandstandError(f"{quoted(part)} runs backwards. Did you mean {last}-{first}?", "bars")
    return range(first - 1, last)
