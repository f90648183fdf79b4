"""What both models add to PreTrainedModel: their vocabulary, their tokenizer and their format version."""

from __future__ import annotations

import json
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar

from torch import nn
from transformers import PreTrainedModel
from transformers.utils.hub import cached_file

from modeling.cues import Tables
from tokenizer.errors import BandstandError
from tokenizer.tokens import FORMAT_VERSION, Kind, Vocabulary, merges_of

if TYPE_CHECKING:
    from tokenizer.formats import CellTokenizer

TOKENIZER_FILE = "tokenizer.json"
_HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "token", "revision", "subfolder")


class MusicModel(PreTrainedModel):
    """The config lists the BPE merges, so that training and decoding need no miditok."""

    kinds: ClassVar[tuple[Kind, ...]]

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        if config.format_version != FORMAT_VERSION:
            raise BandstandError(
                f"These weights use token format {config.format_version}, and this Bandstand reads format "
                f"{FORMAT_VERSION}: upgrade Bandstand.",
                "model",
            )
        self.vocabulary = Vocabulary(self.kinds, config.merges or ())
        config.vocab_size = len(self.vocabulary)

    @cached_property
    def tokenizer(self) -> CellTokenizer:
        from tokenizer.formats import TOKENIZERS

        return TOKENIZERS[self.config.model_type].with_merges(self.vocabulary.merges)

    @classmethod
    def from_pretrained(cls, source: str | PathLike[str], *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        """Weights load only from safetensors, and in fp32 unless asked otherwise: half precision is slow on a CPU."""
        options = {name: kwargs[name] for name in _HUB_OPTIONS if name in kwargs}
        loaded = super().from_pretrained(source, *args, **{"dtype": "float32", **kwargs, "use_safetensors": True})
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        path = cached_file(source, TOKENIZER_FILE, _raise_exceptions_for_missing_entries=False, **options)
        if path and _merges_in(path) != model.vocabulary.merges:
            raise BandstandError(
                f"The tokenizer in {source} is not the one that its weights were trained with.", "model"
            )
        return loaded

    def save_pretrained(self, save_directory: str | PathLike[str], *args: Any, **kwargs: Any) -> None:
        """The tokenizer is saved too, unless `with_tokenizer=False`."""
        with_tokenizer = kwargs.pop("with_tokenizer", True)
        super().save_pretrained(save_directory, *args, **kwargs)
        if with_tokenizer:
            self.tokenizer.save(f"{save_directory}/{TOKENIZER_FILE}")

    def _init_weights(self, module: nn.Module) -> None:
        super()._init_weights(module)
        if isinstance(module, Tables):
            module.fill_tables()


def _merges_in(path: str) -> list[tuple[int, int]]:
    with open(path, encoding="utf-8") as file:
        return merges_of(json.load(file).get("_model"))
