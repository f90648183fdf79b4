"""The commands that make weights: prepare, train and fit."""

from __future__ import annotations

import json
import os
from argparse import ArgumentTypeError, Namespace
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Any

from bandstand.models import KINDS
from bandstand.training.options import PRESETS, TrainingOptions
from tokenizer.errors import BandstandError


def add_commands(commands: Any) -> None:
    prepare = commands.add_parser("prepare", help="turn MIDI files and recordings into training data")
    prepare.add_argument("sources", type=Path, nargs="+", metavar="SOURCE", help="folders, archives or files")
    prepare.add_argument("-o", "--output", type=Path, required=True)
    prepare.add_argument("--labels", type=Path, help="a CSV with the columns file, and any of split, group and genre")
    prepare.add_argument("--workers", type=int, help="all cores unless given")
    prepare.set_defaults(run=_prepare)

    train = commands.add_parser("train", help="train a model; run it again to resume")
    train.add_argument("model", choices=KINDS, nargs="?", help="needed unless --from says which")
    train.add_argument("--data", type=Path, required=True, help="your songs, or what `bandstand prepare` made")
    train.add_argument("-o", "--output", type=Path, required=True)
    train.add_argument("--from", dest="start_from", help="a folder or Hub id; sympac or bandcondinet for ours")
    train.add_argument("--minutes", type=float, help="the whole run's budget, resumed parts included; 15 unless given")
    train.add_argument("--steps", type=int, help="a budget in steps instead")
    train.add_argument("--preset", choices=PRESETS["sympac"], help="the size of a new model; small unless given")
    train.add_argument("--config", type=_json_object, help="changes to a new model, such as '{\"use_sea\": false}'")
    train.add_argument("--learning-rate", type=float, help="a multiple of the usual rates")
    train.add_argument(
        "--decay", type=float, help="the share of the budget over which the rate falls; 0.25 unless given"
    )
    train.add_argument("--batch-tokens", type=int, help="a step's tokens, over all processes")
    train.add_argument("--song-share", type=float, help="learn from only this share of the songs")
    train.add_argument("--compile", action="store_true", help="faster, with a C++ compiler")
    train.add_argument("--seed", type=int)
    train.add_argument("--device", choices=("cpu", "cuda"))
    train.set_defaults(run=_train)

    fit = commands.add_parser("fit", help="refit the small networks of the analysis or of the transcriber")
    fit.add_argument("network", choices=("chords", "melody", "sections", "hearing"))
    fit.add_argument("--data", type=Path, required=True, help="the folder of archives and lakh.csv")
    fit.add_argument("--fonts", type=Path, nargs="+", default=(), help="for hearing: the sound fonts to learn from")
    fit.set_defaults(run=_fit)


def _fit(arguments: Namespace) -> None:
    fonts = [arguments.fonts] if arguments.network == "hearing" else []
    import_module(f"bandstand.training.fit_{arguments.network}").fit(arguments.data, *fonts)


def _json_object(text: str) -> dict[str, Any]:
    if not isinstance(value := json.loads(text), dict):
        raise ArgumentTypeError("it should be a JSON object")
    return value


def _prepare(arguments: Namespace) -> None:
    from bandstand.training.prepare import prepare

    print(prepare(arguments.sources, arguments.output, arguments.labels, arguments.workers))


def _train(arguments: Namespace) -> None:
    from accelerate import PartialState
    from transformers.utils.logging import disable_progress_bar

    from bandstand.training.setup import starting_point
    from bandstand.training.train import train

    disable_progress_bar()
    given = {field.name: getattr(arguments, field.name, None) for field in fields(TrainingOptions)}
    if arguments.start_from:
        kind, given["start_from"] = starting_point(arguments.start_from)
        given["model"] = arguments.model or kind
    elif not arguments.model:
        raise BandstandError("Say which model to train, sympac or bandcondinet, or give --from.")
    options = TrainingOptions(**{name: value for name, value in given.items() if value is not None})
    if (options.data / "train.npz").exists():
        log = train(options)
        after = log.losses[-1][1]
    elif int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise BandstandError("Several processes need prepared data: run `bandstand prepare` first.")
    else:
        from bandstand.training.fine_tune import fine_tune

        report, log = fine_tune(options)
        after = min(loss for _, loss in log.losses)
        print(report)
    state = PartialState()
    state.print(
        f"{log.step:,} steps, {log.tokens:,} tokens, {log.seconds / 60:.1f} minutes. Saved in {options.output}."
    )
    state.print(f"Loss on the songs set aside: {log.losses[0][1]:.3f} nats a note before, {after:.3f} after.")
    state.destroy_process_group()
