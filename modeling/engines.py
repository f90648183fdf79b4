"""Run the networks with a key-value cache: feed a window's tokens, get the next token's logits."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from transformers import DynamicCache

from modeling.bandcondinet import BandCondiNet, Encoded
from modeling.checkpoint import MusicModel
from modeling.sympac import SymPAC
from tokenizer import tokens as t
from tokenizer.bandcondinet.conditions import conditions
from tokenizer.bandcondinet.grammar import CoverBrief

# Tokens with their cues.
Chunk = tuple[list[int], list[list[int]]]
# One window's cache: takes the next chunk, and returns the logits that follow it, (vocabulary,).
Feed = Callable[[Chunk], np.ndarray]
# The same for all of a window's tracks, some of whose chunks may be empty: (tracks, vocabulary).
FeedTracks = Callable[[Sequence[Chunk]], np.ndarray]


class SymPACEngine:
    def __init__(self, model: SymPAC) -> None:
        self.model = model
        self.vocabulary = model.vocabulary
        self.context = model.config.max_position_embeddings

    def open(self, draft: Callable[[], Chunk] | None = None) -> Feed:
        """`draft` guesses what follows the chunk that is being fed. It can save passes, and changes no logits."""
        cache = DynamicCache()

        @torch.inference_mode()
        def feed(chunk: Chunk) -> np.ndarray:
            tokens, cues = (torch.tensor([part], device=self.model.device) for part in chunk)
            output = self.model(tokens, cues=cues, cache=cache, logits_to_keep=1)
            return output.logits[0, -1].cpu().numpy()

        return feed


class BandCondiNetEngine:
    def __init__(self, model: BandCondiNet) -> None:
        self.model = model
        self.vocabulary = model.vocabulary

    @torch.inference_mode()
    def encode(self, arrays: Mapping[str, np.ndarray]) -> Encoded:
        tensors = {name: torch.from_numpy(array).to(self.model.device) for name, array in arrays.items()}
        return self.model.encode(**tensors, use_cache=True)

    def open(self, brief: CoverBrief) -> FeedTracks:
        model, encoded = self.model, self.encode(conditions([brief]))

        @torch.inference_mode()
        def feed(chunks: Sequence[Chunk]) -> np.ndarray:
            tokens, cues = (torch.from_numpy(array).to(model.device) for array in left_padded(chunks))
            states, packing = model.decode(tokens, cues, encoded)
            return model.score(packing.pad(states)[:, -1], cues[:, -1]).cpu().numpy()

        return feed


def left_padded(chunks: Sequence[Chunk]) -> tuple[np.ndarray, np.ndarray]:
    """(rows, tokens) and (rows, tokens, cues)."""
    tokens, longest_cues = max(chunks, key=lambda chunk: len(chunk[0]))
    input_ids = np.full((len(chunks), len(tokens)), t.PAD())
    cues = np.zeros((*input_ids.shape, len(longest_cues[0])), np.int64)
    for row, (tokens, token_cues) in enumerate(chunks):
        if tokens:
            input_ids[row, -len(tokens) :], cues[row, -len(tokens) :] = tokens, token_cues
    return input_ids, cues


Engine = SymPACEngine | BandCondiNetEngine


def plain_engine(model: MusicModel) -> Engine:
    if isinstance(model, SymPAC):
        return SymPACEngine(model)
    assert isinstance(model, BandCondiNet)
    return BandCondiNetEngine(model)


def engine_of(model: MusicModel) -> Engine:
    """The fast path on a CPU, and torch itself on any other device."""
    if model.device.type != "cpu":
        return plain_engine(model)
    from modeling.fast import Untraceable, fast_engine

    try:
        return fast_engine(model)
    except Untraceable as error:
        warnings.warn(f"This model runs in plain torch, slowly: the fast path cannot take {error}.", stacklevel=2)
        return plain_engine(model)
