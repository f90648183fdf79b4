"""What int8 costs in validation loss."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from random import Random

import numpy as np
from scipy.special import log_softmax

from bandstand.bench.setting import Models, Row
from bandstand.models import load_model
from bandstand.training.drawing import Batch, Samples
from bandstand.training.setup import samples_for
from bandstand.training.train import loss_per_note
from modeling.fast import FastBandCondiNetEngine, FastSymPACEngine, fast_engine
from modeling.fast.bandcondinet import Window
from modeling.fast.runtime import Stream
from tokenizer import tokens as t

WINDOWS = 48
_MOST_COST = 0.01


def quantisation(models: Models, validation: Path) -> Iterator[Row]:
    for kind, source in vars(models).items():
        model = load_model(kind, source)
        samples = samples_for(model, validation)
        plain, fast = loss_per_note(model, samples, WINDOWS), fast_loss_per_note(fast_engine(model), samples, WINDOWS)
        cost = fast / plain - 1
        yield Row(
            f"{type(model).__name__} in int8, validation loss on {WINDOWS} windows",
            f"{fast:.4f} nats a note",
            f"{plain:.4f}: torch in fp32",
            f"{cost:+.2%}",
            f"under {_MOST_COST:.0%}",
            cost < _MOST_COST,
        )


def fast_loss_per_note(engine: FastSymPACEngine | FastBandCondiNetEngine, samples: Samples, windows: int) -> float:
    """On the windows that `loss_per_note` draws."""
    rng, nats, notes = Random(0), 0.0, 0
    for _ in range(windows):
        batch, window_notes = samples.scored_batch(rng)
        for logits, labels in zip(_logits(engine, batch), batch["labels"], strict=True):
            targets = labels[1 : 1 + len(logits)]
            nats -= float(log_softmax(logits, axis=-1)[targets >= 0, targets[targets >= 0]].sum())
        notes += window_notes
    return nats / notes


def _logits(engine: FastSymPACEngine | FastBandCondiNetEngine, batch: Batch) -> list[np.ndarray]:
    """For each row, the logits that follow every token but its last."""
    lengths = (batch["input_ids"] != t.PAD()).sum(1) - 1
    rows = zip(batch["input_ids"].tolist(), batch["cues"].tolist(), lengths.tolist(), strict=True)
    chunks = [(tokens[:length], cues[:length]) for tokens, cues, length in rows]
    if isinstance(engine, FastSymPACEngine):
        return [Stream(engine.network, len(chunk[0])).feed(chunk, len(chunk[0])) for chunk in chunks]
    conditions = {name: array for name, array in batch.items() if name not in ("input_ids", "cues", "labels")}
    passes = Window(engine, engine.encode(conditions)).passes(chunks, scores_all=True)
    return [np.concatenate([logits for row, logits in passes if row == track]) for track in range(len(chunks))]
