"""What a training run is asked to do, and the model sizes on offer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokenizer.errors import BandstandError

# Config values that differ from the shipped size. "large" is about the most that the 60 MB of weights allow.
PRESETS: dict[str, dict[str, dict[str, int]]] = {
    "sympac": {
        "tiny": {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2},
        "small": {},
        "large": {"hidden_size": 384, "intermediate_size": 1024, "num_hidden_layers": 9, "num_attention_heads": 6},
        "paper": {"hidden_size": 768, "intermediate_size": 2048, "num_hidden_layers": 12, "num_attention_heads": 12},
    },
    "bandcondinet": {
        "tiny": {"hidden_size": 64, "intermediate_size": 128, "bottom_layers": 1, "top_layers": 1, "codebook_size": 64},
        "small": {},
        "large": {"intermediate_size": 768, "encoder_layers": 2, "bottom_layers": 3, "top_layers": 3},
        "paper": {
            "intermediate_size": 1024,
            "num_attention_heads": 8,
            "encoder_layers": 4,
            "bottom_layers": 3,
            "cross_track_layers": 2,
            "top_layers": 3,
        },
    },
}


@dataclass(frozen=True)
class TrainingOptions:
    """The budget is `steps` if given, else `minutes`. It counts the whole run, resumed parts included."""

    model: str
    data: Path
    output: Path
    minutes: float = 15
    steps: int | None = None
    start_from: str | None = None  # a checkpoint to go on from
    preset: str = "small"
    config: Mapping[str, Any] = field(default_factory=dict)  # such as use_sea=False
    learning_rate: float = 1.0  # a multiple of the usual rates
    decay: float = 0.25  # the last share of the budget, in which the learning rate falls to nothing
    batch_tokens: int | None = None  # by default, to suit the device
    song_share: float = 1.0
    stop_early: bool = False  # keep the best weights, and stop when the validation loss has turned
    compile: bool = False  # about a quarter faster; needs a C++ compiler
    seed: int = 0
    device: str | None = None

    def __post_init__(self) -> None:
        for name in ("minutes", "steps", "learning_rate", "batch_tokens", "song_share"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise BandstandError(f"The {name.replace('_', ' ')} must be above 0.", name)
