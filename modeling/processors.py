"""The grammars as LogitsProcessors, with one state machine for each row of the batch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor
from transformers import LogitsProcessor

from tokenizer import tokens as t
from tokenizer.bandcondinet.grammar import BandCondiNetGrammar, CoverBrief
from tokenizer.grammar import Grammar
from tokenizer.sympac.form import FormBrief, FormGrammar
from tokenizer.sympac.grammar import Brief, SymPACGrammar
from tokenizer.tokens import Vocabulary


class GrammarLogitsProcessor(LogitsProcessor):
    """Masks every token that a row's grammar does not allow. Padding is ignored, and a finished row may only pad."""

    def __init__(self, grammars: Sequence[Callable[[], Grammar]]) -> None:
        self._new_grammars = grammars
        self._rows: dict[int, tuple[Grammar, list[int]]] = {}

    def prompt(self) -> dict[str, Tensor]:
        """The tokens up to each grammar's first choice, padded on the left: the arguments for `generate()`."""
        prompts = [new().run_forced()[0] for new in self._new_grammars]
        longest = max(map(len, prompts))
        input_ids = torch.tensor([[t.PAD()] * (longest - len(prompt)) + prompt for prompt in prompts])
        return {"input_ids": input_ids, "attention_mask": (input_ids != t.PAD()).long()}

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:  # type: ignore[override]
        masked = torch.full_like(scores, -torch.inf)
        copies = len(input_ids) // len(self._new_grammars)  # num_return_sequences
        for row, padded in enumerate(input_ids.tolist()):
            tokens = [token for token in padded if token != t.PAD()]
            grammar, seen = self._rows.get(row, (None, []))
            if grammar is None or tokens[: len(seen)] != seen:
                grammar, seen = self._new_grammars[row // copies](), []
            for token in tokens[len(seen) :]:
                grammar.advance(token)
            self._rows[row] = grammar, tokens
            allowed = list(grammar.allowed() or [t.PAD()])
            masked[row, allowed] = scores[row, allowed]
        return masked


class SymPACLogitsProcessor(GrammarLogitsProcessor):
    """Algorithm 1 of the paper. Each brief is an outline, a plan or a window of a song, with the user's choices."""

    def __init__(self, vocabulary: Vocabulary, *briefs: Brief | FormBrief) -> None:
        super().__init__(
            [
                partial(FormGrammar, vocabulary, brief)
                if isinstance(brief, FormBrief)
                else partial(SymPACGrammar, vocabulary, brief)
                for brief in briefs
            ]
        )


class BandCondiNetLogitsProcessor(GrammarLogitsProcessor):
    """A row for each track of the brief."""

    def __init__(self, vocabulary: Vocabulary, brief: CoverBrief) -> None:
        super().__init__([partial(BandCondiNetGrammar, vocabulary, brief.bars, track) for track in brief.tracks])
