"""`bandstand bench`."""

from __future__ import annotations

import json
import os
import platform
import sys
from argparse import Namespace
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

from tokenizer.errors import BandstandError
from tokenizer.typed import quoted

# Each part's module in bandstand.bench, and its function.
_PARTS = {
    "writing": ("writing", "against_baselines"),
    "scaling": ("writing", "scaling"),
    "page": ("page", "first_sound"),
    "retake": ("writing", "retaking"),
    "int8": ("quantisation", "quantisation"),
    "jobs": ("everyday", "jobs_and_downloads"),
    "recording": ("everyday", "transcribing"),
    "start": ("everyday", "starting"),
}


def add_commands(commands: Any) -> None:
    bench = commands.add_parser("bench", help="time each job beside its baseline")
    add = bench.add_argument
    add("parts", nargs="*", metavar="PART", help=f"any of {', '.join(_PARTS)} (default: all)")
    add("--prepared", type=Path, metavar="DIR", help="the data from `bandstand prepare`, for int8")
    add("--sympac", metavar="MODEL", help="a folder or Hub id")
    add("--bandcondinet", metavar="MODEL", help="a folder or Hub id")
    add("--json", action="store_true", help="print JSON, not Markdown")
    bench.set_defaults(run=_bench)


def _bench(arguments: Namespace) -> None:
    if unknown := [part for part in arguments.parts if part not in _PARTS]:
        raise BandstandError(f"There is no part called {quoted(unknown[0])}: choose from {', '.join(_PARTS)}.")
    validation = arguments.prepared and arguments.prepared / "validation.npz"
    if validation and not validation.is_file():
        raise BandstandError(f"{arguments.prepared} has no validation.npz: make it with `bandstand prepare`.")

    from bandstand.bench.setting import Models, Row, markdown

    models, rows = Models(arguments.sympac, arguments.bandcondinet), []
    for part in arguments.parts or _PARTS:
        if part == "int8" and not validation:
            rows.append(Row("int8, validation loss", "skipped: needs `--prepared`"))
            continue
        print(f"Measuring: {part}", file=sys.stderr)
        module, function = _PARTS[part]
        measure = getattr(import_module(f"bandstand.bench.{module}"), function)
        rows += measure(models, validation) if part == "int8" else measure(models)
    if arguments.json:
        print(json.dumps({"machine": _machine(), "rows": [asdict(row) for row in rows]}))
    else:
        print(f"{markdown(rows)}\n\n{_machine()}")


def _machine() -> str:
    from importlib.metadata import version

    import torch

    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    processor = f"{platform.machine()}, {torch.backends.cpu.get_cpu_capability()}"
    libraries = ", ".join(f"{name} {version(name)}" for name in ("torch", "transformers", "onnxruntime"))
    return f"{os.cpu_count()} cores ({processor}), {device}; {libraries}."
