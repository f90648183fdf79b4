"""`bandstand evaluate`."""

from __future__ import annotations

import json
from argparse import Namespace
from importlib import import_module
from pathlib import Path
from typing import Any

from tokenizer.errors import BandstandError

# Each table's module in bandstand.evaluation.
_MODULES = {
    "texture": "texture",
    "habits": "habits",
    "chords": "chords",
    "structure": "structure",
    "divergence": "divergence",
    "cover": "fidelity",
    "editing": "editing",
    "controls": "controls",
    "genres": "genres",
    "recital": "recital",
    "analysis": "analysis",
    "transcription": "transcription",
}
_USUAL = tuple(name for name in _MODULES if name not in ("recital", "analysis", "transcription"))


def add_commands(commands: Any) -> None:
    evaluate = commands.add_parser("evaluate", help="measure the models against real songs and the papers")
    add = evaluate.add_argument
    add("what", nargs="*", metavar="WHAT", help=f"any of {', '.join(_MODULES)} (default: all but the last three)")
    add("--data", type=Path, required=True, metavar="DIR", help="lakh.csv with its archives, or any folder of MIDI")
    add("--quick", action="store_true", help="a few samples, against the validation split")
    add("--samples", type=int, metavar="N", help="songs to write for each figure; 0 scores only the real songs")
    add("--sympac", metavar="MODEL", help="a folder or Hub id")
    add("--bandcondinet", metavar="MODEL", help="a folder or Hub id")
    add("--prepared", type=Path, metavar="DIR", help="the training data from `bandstand prepare`, for recital")
    add("--json", action="store_true", help="print JSON, not Markdown")
    add("-o", "--output", type=Path, metavar="FILE", help="also write the JSON here, after each table")
    evaluate.set_defaults(run=_evaluate)


def _evaluate(arguments: Namespace) -> None:
    from tqdm import tqdm

    from bandstand.evaluation.trial import Trial
    from tokenizer.files import write_whole
    from tokenizer.names import choose

    names = list(dict.fromkeys(choose(name, tuple(_MODULES), "what") for name in arguments.what or _USUAL))
    _check(arguments, names)
    results: dict[str, Any] = {}
    with tqdm(unit=" songs", disable=None, leave=False) as progress:
        chosen = {name: getattr(arguments, name) for name in ("quick", "samples", "sympac", "bandcondinet", "prepared")}
        trial = Trial(arguments.data, **chosen, on_song=progress.update)
        for name in names:
            progress.set_description(name)
            results[name], table = _measure(name, trial)
            if not arguments.json:
                progress.write(f"## {name.capitalize()}\n\n{table}\n")
            if arguments.output:
                write_whole(arguments.output, json.dumps(results, indent=1).encode())
    if arguments.json:
        print(json.dumps(results, indent=1))


def _check(arguments: Namespace, names: list[str]) -> None:
    """Refuse now what would otherwise fail after many minutes."""
    from bandstand.evaluation.real import is_corpus
    from bandstand.models import KINDS, engine_for

    if arguments.samples is not None and arguments.samples < 0:
        raise BandstandError("The number of samples cannot be negative.", "samples")
    if "recital" in names and not (arguments.prepared and (arguments.prepared / "train.npz").is_file()):
        raise BandstandError("For recital, give --prepared the folder that `bandstand prepare` wrote.", "prepared")
    if "analysis" in names and not is_corpus(arguments.data):
        raise BandstandError(f"The analysis is measured against labels, and {arguments.data} has no lakh.csv.", "data")
    for kind in KINDS:
        if model := getattr(arguments, kind):
            engine_for(kind, model)


def _measure(name: str, trial: Any) -> tuple[Any, str]:
    """One table, as JSON values and as Markdown."""
    from bandstand.evaluation.figures import to_json, to_markdown

    module = import_module(f"bandstand.evaluation.{_MODULES[name]}")
    if name == "analysis":
        figures = module.evaluate_analysis(trial.data)
        return figures, module.format_table(figures)
    trial.real.first(1)  # so that a wrong folder is refused before any song is written
    rows = module.evaluate(trial)
    return to_json(rows), to_markdown(rows)
