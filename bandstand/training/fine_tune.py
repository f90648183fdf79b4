"""Teach a trained model the style of a folder of songs."""

from __future__ import annotations

from dataclasses import replace

from bandstand.training.options import TrainingOptions
from bandstand.training.prepare import Report, prepare
from bandstand.training.train import Log, refuse_to_overwrite, train

_GENTLER = 0.1  # of the usual learning rates: more only unsettles weights that have been decayed


def fine_tune(options: TrainingOptions) -> tuple[Report, Log]:
    """`options.data` holds songs. A tenth are set aside, and the weights that do best on those are kept."""
    refuse_to_overwrite(options.output)
    data = options.output / "data"
    report = prepare([options.data], data)
    if not options.start_from:
        return report, train(replace(options, data=data, stop_early=True))
    return report, train(replace(options, data=data, stop_early=True, learning_rate=_GENTLER * options.learning_rate))
