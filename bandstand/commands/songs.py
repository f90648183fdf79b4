"""The commands for musicians: the five jobs, transcribe, analyze and serve."""

from __future__ import annotations

import json
import os
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

import bandstand
from tokenizer.errors import BandstandError

_CHORDS_HELP = 'such as "C G Am F" or "| C | Am . . G |"'
_STRUCTURE_HELP = 'such as "intro 4, verse 8, chorus 8", a whole chart, or the path of a .txt file that holds one'
_OUTPUT_HELP = "a .mid, .wav, .flac, .ogg, .mp3 or .png file"
_NOT_JOB_ARGUMENTS = ("run", "job", "output", "audio", "chart")


def add_commands(commands: Any) -> None:
    compose = _job(commands, "compose", "write a song from a structure and chords, any of which may be left out")
    compose.add_argument("--structure", help=_STRUCTURE_HELP)
    compose.add_argument("--genre")
    compose.add_argument("--bpm", type=float)
    compose.add_argument("--key", help='such as "A minor"')
    compose.add_argument("--meter", help="4/4 unless given")
    compose.add_argument("--feel", help="straight, swing or swing16")
    compose.add_argument("--tracks", help="any of melody,piano,guitar,bass,strings,drums")

    cover = _job(commands, "cover", "have the band play a song again, in a new arrangement")
    cover.add_argument("--keep", help='tracks to leave as they are; melody unless given, "" for none')
    cover.add_argument("--drop", help="tracks to leave out")
    cover.add_argument("--closeness", type=float, help="from 0 (only the chords) to 1; 0.5 unless given")
    cover.add_argument("--roles", type=_pairs, help="corrections, such as 3=melody,Organ=piano")
    cover.add_argument(
        "--restyle", type=_restyle, action="append", help="such as tracks=drums,bars=chorus,busier=1; may be repeated"
    )

    retake = _job(commands, "retake", "write some bars of some tracks again")
    retake.add_argument("--bars", help="such as 5-8, counted from 1; all unless given")
    retake.add_argument("--tracks", help="roles, track names or track numbers; all unless given")

    arrange = _job(commands, "arrange", "add a band to a melody, or to any tracks")
    arrange.add_argument("--tracks", help="the roles to add; piano,bass,drums unless given")
    arrange.add_argument("--genre")

    extend = _job(commands, "extend", "add sections to the end of a song")
    extend.add_argument("--structure", required=True, help=_STRUCTURE_HELP)

    for job in (compose, cover, arrange):
        job.add_argument("--instruments", type=_pairs, help="such as melody=flute,bass=fretless")
    for job in (compose, extend):
        job.add_argument("--repeats", help="how a section returns: varied (unless given), exact or free")

    transcribe = commands.add_parser("transcribe", help="turn a recording into MIDI, on bars that follow its beat")
    transcribe.add_argument("source", type=Path, metavar="IN", help="a WAV, FLAC, OGG or MP3 file")
    transcribe.add_argument("-o", "--output", type=Path, required=True, help=_OUTPUT_HELP)
    transcribe.add_argument("--bpm", type=float, help="about its tempo, if that is misheard")
    transcribe.add_argument("--meter", help="such as 3/4 or 6/8; 4/4 or 3/4 as heard, unless given")
    transcribe.add_argument("--downbeat", type=float, metavar="SECONDS", help="when its first whole bar begins")
    transcribe.set_defaults(run=_transcribe, audio=None, takes=None)

    analyze = commands.add_parser("analyze", help="print a song's key, tracks, sections and chords")
    analyze.add_argument("source", type=Path, metavar="IN")
    analyze.add_argument("--json", action="store_true")
    analyze.set_defaults(run=_analyze)

    serve = commands.add_parser("serve", help="start the studio in the browser")
    serve.add_argument("--port", type=int)
    serve.set_defaults(run=_serve)


def _job(commands: Any, name: str, summary: str) -> ArgumentParser:
    job: ArgumentParser = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
    if name != "compose":
        job.add_argument("source", type=Path, metavar="IN", help="a MIDI file or a recording")
        job.add_argument(
            "--chart", help='a corrected chart, the path of a .txt file, or "saved" for the one in the file'
        )
    job.add_argument("-o", "--output", type=Path, required=True, help=_OUTPUT_HELP)
    job.add_argument("--audio", type=Path, help="also save the sound, as .wav, .flac, .ogg or .mp3")
    job.add_argument("--chords", help=_CHORDS_HELP)
    job.add_argument("--seed", type=int)
    job.add_argument("--temperature", type=float, help="higher is more adventurous; 1 unless given")
    job.add_argument("--takes", type=int, help="write several, as OUTPUT-1, OUTPUT-2 and so on")
    job.add_argument("--model", help="a folder, or owner/name[/subfolder][@revision] on the Hugging Face Hub")
    job.add_argument("--device", help="cpu or cuda; CUDA where there is one, unless given")
    job.set_defaults(run=_run_job, job=name)
    return job


def _pairs(text: str) -> dict[str, str]:
    """`a=1,b=2`. A comma that is not followed by a name and "=" belongs to the value before it."""
    pairs: dict[str, str] = {}
    for item in text.split(","):
        name, equals, value = item.partition("=")
        if equals:
            pairs[name.strip()] = value.strip()
        elif pairs:
            pairs[next(reversed(pairs))] += f",{item}"
        else:
            raise ArgumentTypeError(f"{text!r} should be pairs such as melody=flute")
    return pairs


def _restyle(text: str) -> bandstand.Restyle:
    try:
        return bandstand.Restyle(**{k: v if k in ("tracks", "bars") else float(v) for k, v in _pairs(text).items()})  # type: ignore[arg-type]
    except (TypeError, ValueError) as error:
        raise ArgumentTypeError("it takes tracks, bars, and numbers for busier, higher, longer and louder") from error


def _text(given: str) -> str:
    """Text, or the contents of the .txt file that it names."""
    if not given.lower().endswith(".txt"):
        return given
    from tokenizer.files import read_at_most
    from tokenizer.limits import MAX_FILE_BYTES

    return read_at_most(Path(given), MAX_FILE_BYTES).decode("utf-8-sig", errors="replace")


def _run_job(arguments: Namespace) -> None:
    from tqdm import tqdm

    given = {name: value for name, value in vars(arguments).items() if value is not None}
    asked = {name: value for name, value in given.items() if name not in _NOT_JOB_ARGUMENTS}
    inputs = [Path(given[name]) for name in ("source", "structure", "chart") if name in given]
    outputs = _outputs(arguments, inputs)
    if "structure" in asked:
        asked["structure"] = _text(asked["structure"])
    if "chart" in given:
        asked["source"] = _with_chart(asked["source"], given["chart"])
    with tqdm(unit=" bars", disable=None, leave=False) as bar:

        def show(progress: bandstand.Progress) -> None:
            bar.total = progress.bars_total
            bar.update(progress.bars_done - bar.n)

        result = getattr(bandstand, arguments.job)(**asked, progress=show)
    takes = list(zip(result if arguments.takes else [result], outputs, strict=True))
    for song, paths in takes:  # before any printing, which a closed pipe would end
        for path in paths:
            song.save(path)
    for song, paths in takes:
        _describe(song)
        print(f"Saved {' and '.join(map(str, paths))} (seed {song.settings['seed']}).")


def _outputs(arguments: Namespace, inputs: list[Path]) -> list[list[Path]]:
    """Each take's files, checked before any time is spent on writing."""
    from bandstand.song import kind_of

    bandstand.Options(takes=arguments.takes)
    paths = [path for path in (arguments.output, arguments.audio) if path]
    numbers = range(1, (arguments.takes or 1) + 1)
    for path in paths:
        kind_of(path)
        if not path.parent.is_dir():
            raise BandstandError(f"There is no folder {path.parent} to save {path.name} in.")
    takes = [[path.with_stem(f"{path.stem}-{n}") if len(numbers) > 1 else path for path in paths] for n in numbers]
    for path in (path for take in takes for path in take if path.exists()):
        if any(os.path.isfile(source) and path.samefile(source) for source in inputs):
            raise BandstandError(f"{path} is the input, and would be overwritten: choose another name for the output.")
    return takes


def _with_chart(source: Path, chart: str) -> bandstand.Song:
    song = bandstand.analyze(source)
    if chart == "saved" and "saved_chart" not in song.settings:
        raise BandstandError(f"{source.name} has no saved chart waiting to be reapplied.")
    return bandstand.analyze(song, chart=str(song.settings["saved_chart"]) if chart == "saved" else _text(chart))


def _describe(song: bandstand.Song) -> None:
    from tokenizer.chart import main_meter
    from tokenizer.names import instrument_name
    from tokenizer.spelling import spell_key

    genre = "" if song.genre == "unknown" else f", {song.genre}"
    print(f"{spell_key(song.key)}, {main_meter(song)}, {song.bpm:.4g} bpm, {len(song.bars)} bars{genre}")
    for number, track in enumerate(song.tracks, 1):
        name = "" if track.name in ("", track.role) else f" {track.name!r}"
        print(f"{number:3}. {track.role}:{name} {instrument_name(track.program, track.is_drum)}")
    print(song.chart())
    _warn(song)


def _warn(song: bandstand.Song) -> None:
    for notice in song.notices:
        print(f"Note: {notice}", file=sys.stderr)


def _transcribe(arguments: Namespace) -> None:
    [[path]] = _outputs(arguments, [arguments.source])
    song = bandstand.transcribe(arguments.source, bpm=arguments.bpm, meter=arguments.meter, downbeat=arguments.downbeat)
    song.save(path)
    _describe(song)
    print(f"Saved {path}.")


def _analyze(arguments: Namespace) -> None:
    song = bandstand.analyze(arguments.source)
    if arguments.json:
        print(json.dumps(song.to_dict()))
        _warn(song)
    else:
        _describe(song)


def _serve(arguments: Namespace) -> None:
    from bandstand.ui import launch

    try:
        launch(server_port=arguments.port)
    except OSError as error:
        raise BandstandError(
            f"The studio could not start; try another --port. {str(error).partition('. ')[0]}."
        ) from error
