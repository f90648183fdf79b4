"""`bandstand evaluate`."""

from __future__ import annotations

import json
from argparse import Namespace
from pathlib import Path
from typing import Any


def add_commands(commands: Any) -> None:
    evaluate = commands.add_parser("evaluate", help="measure the analysis")
    evaluate.add_argument("what", choices=("analysis",))
    evaluate.add_argument("--data", type=Path, required=True, help="the folder of archives and lakh.csv")
    evaluate.add_argument("--json", action="store_true")
    evaluate.set_defaults(run=_evaluate)


def _evaluate(arguments: Namespace) -> None:
    from bandstand.evaluation.analysis import evaluate_analysis, format_table

    figures = evaluate_analysis(arguments.data)
    print(json.dumps(figures) if arguments.json else format_table(figures))
