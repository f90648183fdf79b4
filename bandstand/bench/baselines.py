"""What writing would cost without the fast path. Where there is a choice, it goes the baseline's way."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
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
from tokenizer.sympac.whole import encode
from tokenizer.tokens import Vocabulary

PROMPT_TOKENS, NEW_TOKENS = 400, 200
STEPS_PER_TIMING = 40
_LONGEST_SONG_TOKENS = 32768
_SIZE = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads", "num_key_value_heads")


def tokens_without_bpe(grid: Grid) -> tuple[int, int]:
    """How many tokens a song's prompt has, and how many its bars, in which one Same stands for a repeated cell."""
    tokens = encode(grid, Vocabulary(t.SYMPAC_KINDS))
    prompt = tokens.index(t.END_OF_PROMPT()) + 1
    return prompt, len(tokens) - prompt


class StockLlama:
    """A random Llama of SymPAC's size under stock `generate()`, on one thread or on all, whichever is faster."""

    def __init__(self, config: SymPACConfig, device: torch.device) -> None:
        sizes = {name: getattr(config, name) for name in _SIZE}
        plain = LlamaConfig(vocab_size=t.SYMPAC_KINDS[-1].stop, max_position_embeddings=_LONGEST_SONG_TOKENS, **sizes)
        self._model = LlamaForCausalLM(plain).to(device).eval()  # type: ignore[arg-type]
        paces = {threads: self._pace(threads) for threads in {1, torch.get_num_threads()}}
        self._threads = min(paces, key=paces.__getitem__)
        self.short_pace = paces[self._threads]  # seconds a token in a short context, without reading the prompt

    def seconds(self, prompt_tokens: int, new_tokens: int, threads: int | None = None) -> float:
        prompt = torch.arange(prompt_tokens, device=self._model.device)[None] % self._model.config.vocab_size
        usual = torch.get_num_threads()
        torch.set_num_threads(threads or self._threads)
        generate = partial(self._model.generate, do_sample=True, max_new_tokens=new_tokens, eos_token_id=None)  # type: ignore[misc]
        seconds, _ = timed(lambda: generate(prompt))
        torch.set_num_threads(usual)
        return seconds

    def _pace(self, threads: int) -> float:
        _, longer, shorter = (self.seconds(PROMPT_TOKENS, count, threads) for count in (2, 1 + NEW_TOKENS, 1))
        return (longer - shorter) / NEW_TOKENS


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
