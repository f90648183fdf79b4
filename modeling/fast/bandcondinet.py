"""BandCondiNet on the fast path.

Within a bar the tracks do not hear each other, so each is a stream of its own, with no padding and no masks. They
meet at the bar lines, where torch runs the Cross-Track Transformer, as it runs the encoders once a window.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from modeling.bandcondinet import BandCondiNet, Encoded
from modeling.engines import BandCondiNetEngine, Chunk, FeedTracks
from modeling.fast.attention import CacheShape, FusedAttention, Turn, token_inputs
from modeling.fast.runtime import Network, Stream
from modeling.fast.tracing import Trace
from modeling.layers import Packing, View
from tokenizer import tokens as t
from tokenizer.bandcondinet.conditions import conditions
from tokenizer.bandcondinet.features import SPANS
from tokenizer.bandcondinet.grammar import BANDCONDINET_CUES, CoverBrief
from tokenizer.cell_reader import HEAD_CUES

_CUES = [*HEAD_CUES, *BANDCONDINET_CUES]
_USUAL_TOKENS = 256  # of one track in one window; the cache grows if there are more
_LEAST_SIMILARITY = 1e-12  # as good as none, and the next bar can still divide by it


class FastBandCondiNetEngine(BandCondiNetEngine):
    def __init__(self, model: BandCondiNet, quantised: bool = True) -> None:
        super().__init__(model)
        self.network = _traced(model, quantised)

    def open(self, brief: CoverBrief) -> FeedTracks:
        return Window(self, self.encode(conditions([brief]))).feed


class Window:
    def __init__(self, engine: FastBandCondiNetEngine, encoded: Encoded) -> None:
        self._model, self._encoded = engine.model, encoded
        self._tracks = [_Track(engine.network, encoded, row) for row in range(len(encoded.songs))]
        self._logits = np.zeros((len(self._tracks), engine.network.vocab_size), np.float32)

    def feed(self, chunks: Sequence[Chunk]) -> np.ndarray:
        for row, logits in self.passes(chunks):
            self._logits[row] = logits[-1]
        return self._logits.copy()

    def passes(self, chunks: Sequence[Chunk], scores_all: bool = False) -> list[tuple[int, np.ndarray]]:
        """Each pass's row and logits. Every track's Bar token for one bar must come in the same call."""
        results = []
        for number, pieces in enumerate(zip(*map(_by_bar, chunks), strict=True)):
            if number:
                self._cross_bar_line(pieces)
            for row, piece in enumerate(pieces):
                if piece[0]:
                    results.append((row, self._tracks[row].stream.feed(piece, len(piece[0]) if scores_all else 1)))
        return results

    def _cross_bar_line(self, pieces: Sequence[Chunk]) -> None:
        for track in self._tracks:
            track.enter_bar()
        if self._model.cross_track:
            bottoms = [
                track.bottom_of((ids[:1], cues[:1])) for track, (ids, cues) in zip(self._tracks, pieces, strict=True)
            ]
            with torch.inference_mode():
                states = torch.from_numpy(np.stack(bottoms))  # (tracks, width)
                changes = self._model.across_tracks(states, torch.arange(len(states)), self._encoded) - states
            for track, change in zip(self._tracks, changes.numpy(), strict=True):
                track.from_others[:] = change


class _Track:
    def __init__(self, network: Network, encoded: Encoded, row: int) -> None:
        self.stream = stream = Stream(network, _USUAL_TOKENS)
        _, bars, _, width = encoded.spans.shape
        stream.share("spans", encoded.spans[row].flatten(0, 1).contiguous().numpy())
        for layer, features in enumerate(encoded.features):
            for part, held in zip(("keys", "values"), features, strict=True):
                stream.share(f"feature_{part}_{layer}", held[row : row + 1].contiguous().numpy())
        self.from_others = stream.share("from_others", np.zeros(width, np.float32))
        self._bottom = stream.receive("bottom", np.zeros((1, 1, width), np.float32))
        self._key_scale = stream.share("key_scale", np.ones((), np.float32))
        similarity = torch.ones(bars, bars) if encoded.similarity is None else encoded.similarity[row]
        self._similarity = similarity.clamp_min(_LEAST_SIMILARITY).numpy()
        self._bar_starts: list[int] = []

    def enter_bar(self) -> None:
        """Since s(q.k) = q.(sk), scaling each cached key by its bar's similarity to this one gives equation 7."""
        bar, length = len(self._bar_starts), self.stream.length
        self._bar_starts.append(length)
        self._key_scale[()] = self._similarity[bar, bar]
        if bar:
            ratios = self._similarity[bar, :bar] / self._similarity[bar - 1, :bar]
            self.stream.cache[0, ..., :length, :] *= np.repeat(ratios, np.diff(self._bar_starts))[:, None]

    def bottom_of(self, bar_line: Chunk) -> np.ndarray:
        """The bottom decoders' state for a Bar token, which is then forgotten, to be fed again."""
        self.stream.feed(bar_line)
        self.stream.length -= 1
        return self._bottom[0, 0]


def _by_bar(chunk: Chunk) -> list[Chunk]:
    """What is left of the current bar, and then each bar that begins."""
    tokens, cues = chunk
    if t.BAR.start not in tokens:
        return [chunk]
    cuts = [0, *(at for at, token in enumerate(tokens) if token == t.BAR.start), len(tokens)]
    return [(tokens[start:stop], cues[start:stop]) for start, stop in pairwise(cuts)]


class _SelfAttention(nn.Module):
    """Takes the place of a decoder's StructureEnhancedAttention."""

    def __init__(self, plain: Any, fused: FusedAttention, layer: int, turn: Turn, key_scale: Tensor) -> None:
        super().__init__()
        self.plain, self.fused, self.layer, self.turn, self.key_scale = plain, fused, layer, turn, key_scale

    def keys_and_values(self, *_: Any) -> None:
        """They are projected together with the queries."""

    def forward(self, states: Tensor, *_: Any) -> Tensor:
        projections = self.plain.q_proj, self.plain.kv_proj
        return self.plain.o_proj(self.fused.causal(self.layer, states, projections, self.turn, self.key_scale))


class _CrossAttention(nn.Module):
    def __init__(self, plain: Any, fused: FusedAttention, layer: int, turn: Turn) -> None:
        super().__init__()
        self.plain, self.fused, self.layer, self.turn = plain, fused, layer, turn

    def forward(self, states: Tensor, *_: Any) -> Tensor:
        keys, values = (self.fused.held(f"feature_{part}_{self.layer}") for part in ("keys", "values"))
        return self.plain.o_proj(self.fused.across(self.plain.q_proj(states), keys, values, self.turn))


@torch.no_grad()
def _traced(model: BandCondiNet, quantised: bool) -> Network:
    config, layers = model.config, copy.deepcopy(model.decoders)
    width, heads = config.hidden_size, config.num_attention_heads
    shape = CacheShape(len(layers), heads, width // heads)
    trace = Trace(quantised)
    fused = FusedAttention(trace, shape, heads)
    spans = trace.input("spans", torch.zeros(SPANS, width), varying=0)  # (bars * SPANS, width)
    from_others, key_scale = trace.input("from_others", torch.zeros(width)), trace.input("key_scale", torch.ones(()))
    unused = View(Packing(1, 1), torch.zeros(()))  # the stand-ins need neither packing nor masks

    def decoded(states: Tensor, numbers: range, turns: Sequence[Turn]) -> Tensor:
        for number in numbers:
            layer = layers[number]
            layer.self_attn = _SelfAttention(layer.self_attn, fused, number, turns[0], key_scale)
            layer.cross_attn = _CrossAttention(layer.cross_attn, fused, number, turns[1])
            states = layer(states, unused, features=(None, unused))
        return states

    with trace:
        input_ids, _, cues = token_inputs(trace, len(_CUES))
        bars = cues[..., _CUES.index("bar")]
        turns = [Turn(turn[0, 0], turn[1, 0]) for turn in model.turns(bars, cues)]
        states = model.embed(input_ids, cues) + spans[bars * SPANS + cues[..., _CUES.index("span")]]
        states = decoded(states, range(config.bottom_layers), turns)
        bottom = states[:, :1]
        states = states + (input_ids == t.BAR())[..., None] * from_others
        states = decoded(states, range(config.bottom_layers, len(layers)), turns)
        logits = model.score(model.norm(fused.scored(states)), fused.scored(cues))
    trace.output("logits", trace.name(logits))
    trace.output("bottom", trace.name(bottom))
    return Network.of(trace, shape, config.vocab_size)
