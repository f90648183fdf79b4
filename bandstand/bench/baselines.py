"""What writing would cost without the fast path. Where there is a choice, it goes the baseline's way."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import fmean

import numpy as np
import torch
from transformers import LlamaConfig, LlamaForCausalLM

from bandstand.bench.setting import timed
from modeling import SymPACConfig
from modeling.engines import BandCondiNetEngine, Chunk, FeedTracks, left_padded
from tokenizer import tokens as t
from tokenizer.bandcondinet.conditions import conditions
from tokenizer.bandcondinet.grammar import CoverBrief
from tokenizer.grid import Grid
from tokenizer.sympac.reader import SymPACReader
from tokenizer.sympac.whole import encode
from tokenizer.tokens import Vocabulary

PROMPT_TOKENS, NEW_TOKENS = 400, 200
STEPS_PER_TIMING = 40
_SIZE = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads")


def tokens_without_bpe(grid: Grid) -> tuple[int, int]:
    """The tokens of a song's bars, without its prompt: with Same tokens, and with every repeated cell spelled out."""
    reader = SymPACReader(Vocabulary(t.SYMPAC_KINDS))
    tokens, repeated = encode(grid, reader.vocabulary), 0
    for token in tokens:
        reader.advance(token)
        if token in t.SAME.ids and reader.cell:
            repeated += len(reader.cell.tokens)
    count = len(tokens) - tokens.index(t.END_OF_PROMPT()) - 1
    return count, count + repeated


def stock_seconds_per_token(config: SymPACConfig, device: torch.device) -> float:
    """A random Llama of this size under stock `generate()`, on one thread or on all, whichever is faster."""
    sizes = {name: getattr(config, name) for name in _SIZE}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=t.SYMPAC_KINDS[-1].stop, **sizes)).to(device).eval()  # type: ignore[arg-type]
    prompt = torch.arange(PROMPT_TOKENS, device=device)[None]

    def seconds(tokens: int) -> float:
        return timed(lambda: model.generate(prompt, do_sample=True, max_new_tokens=tokens, eos_token_id=None))[0]  # type: ignore[misc]

    threads, paces = torch.get_num_threads(), []
    for count in sorted({1, threads}):  # the last leaves torch as it was
        torch.set_num_threads(count)
        seconds(2)
        paces.append((seconds(1 + NEW_TOKENS) - seconds(1)) / NEW_TOKENS)
    return min(paces)


class UncachedCost(BandCondiNetEngine):
    """Writes as `engine` does, and now and then times the plain model on all of the window's tokens so far."""

    def __init__(self, engine: BandCondiNetEngine) -> None:
        super().__init__(engine.model)
        self._engine = engine
        self.steps = 0
        self.timings: list[float] = []

    @property
    def seconds(self) -> float:
        """What every step would have taken."""
        return self.steps * fmean(self.timings)

    def open(self, brief: CoverBrief) -> FeedTracks:
        feed, arrays = self._engine.open(brief), conditions([brief])
        so_far: list[Chunk] = [([], []) for _ in brief.tracks]

        def feed_and_time(chunks: Sequence[Chunk]) -> np.ndarray:
            for (tokens, cues), (new_tokens, new_cues) in zip(so_far, chunks, strict=True):
                tokens += new_tokens
                cues += new_cues
            if self.steps % STEPS_PER_TIMING == 0:
                self.timings.append(self._seconds_for(so_far, arrays))
            self.steps += 1
            return feed(chunks)

        return feed_and_time

    @torch.inference_mode()
    def _seconds_for(self, rows: Sequence[Chunk], arrays: dict[str, np.ndarray]) -> float:
        inputs = dict(zip(("input_ids", "cues"), left_padded(rows), strict=True)) | arrays
        tensors = {name: torch.from_numpy(array).to(self.model.device) for name, array in inputs.items()}
        return timed(lambda: self.model(**tensors).logits[:, -1].cpu())[0]
