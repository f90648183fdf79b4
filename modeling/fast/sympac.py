"""SymPAC on the fast path."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from modeling.engines import Chunk, Feed, SymPACEngine
from modeling.fast.attention import CacheShape, FusedAttention, Turn, token_inputs
from modeling.fast.runtime import Network, Stream
from modeling.fast.tracing import Trace, Untraceable
from modeling.sympac import SymPAC
from tokenizer.cell_reader import HEAD_CUES
from tokenizer.sympac.reader import SYMPAC_CUES


class FastSymPACEngine(SymPACEngine):
    def __init__(self, model: SymPAC, quantised: bool = True) -> None:
        super().__init__(model)
        self.network = _traced(model, quantised)

    def open(self, draft: Callable[[], Chunk] | None = None) -> Feed:
        return _Window(Stream(self.network, self.context), draft or (lambda: ([], []))).feed


class _Window:
    """Scores a draft along with each chunk, and answers without a pass for as long as the draft comes true."""

    def __init__(self, stream: Stream, draft: Callable[[], Chunk]) -> None:
        self._stream, self._draft = stream, draft
        self._ahead: Chunk = [], []  # already in the cache, just past the stream's length
        self._logits = np.zeros(0)  # after the last token that was fed, and after each of those ahead

    def feed(self, chunk: Chunk) -> np.ndarray:
        count, (tokens, cues) = len(chunk[0]), self._ahead
        if chunk == (tokens[:count], cues[:count]):
            self._ahead, self._logits = (tokens[count:], cues[count:]), self._logits[count:]
            self._stream.length += count
        else:
            self._ahead = tokens, cues = self._draft()
            self._logits = self._stream.feed((chunk[0] + tokens, chunk[1] + cues), scored=1 + len(tokens))
            self._stream.length -= len(tokens)
        return self._logits[0]


class _Attention(nn.Module):
    """Takes the place of a LlamaAttention."""

    def __init__(self, plain: Any, fused: FusedAttention) -> None:
        super().__init__()
        self.plain, self.fused = plain, fused

    def forward(self, hidden_states: Tensor, position_embeddings: Turn, **_: Any) -> tuple[Tensor, None]:
        plain = self.plain
        projections = plain.q_proj, plain.k_proj, plain.v_proj
        return plain.o_proj(self.fused.causal(plain.layer_idx, hidden_states, projections, position_embeddings)), None


@torch.no_grad()
def _traced(model: SymPAC, quantised: bool) -> Network:
    config, llama = model.config, model.model
    if llama.rotary_emb.rope_type != "default":
        raise Untraceable("a rotary encoding that depends on the length")
    shape = CacheShape(config.num_hidden_layers, config.num_key_value_heads or 0, config.head_dim or 0)
    trace = Trace(quantised)
    fused = FusedAttention(trace, shape, config.num_attention_heads)
    layers: Any = copy.deepcopy(llama.layers)
    for layer in layers:
        layer.self_attn = _Attention(layer.self_attn, fused)
        layer.input_layernorm = _in_one_call(layer.input_layernorm)
        layer.post_attention_layernorm = _in_one_call(layer.post_attention_layernorm)
    with trace:
        input_ids, positions, cues = token_inputs(trace, len(HEAD_CUES) + len(SYMPAC_CUES))
        states = model.embed(input_ids, cues)
        turn = Turn(*(part[..., : shape.head_width // 2] for part in llama.rotary_emb(states, positions)))
        for layer in layers:
            states = layer(states, position_embeddings=turn)
        logits = model.score(_in_one_call(llama.norm)(fused.scored(states)), fused.scored(cues))
    trace.output("logits", trace.name(logits))
    return Network.of(trace, shape, config.vocab_size)


def _in_one_call(norm: Any) -> nn.RMSNorm:
    """LlamaRMSNorm spells out in six calls what torch's own does in one."""
    whole = nn.RMSNorm(norm.weight.shape, norm.variance_epsilon)
    whole.weight = norm.weight
    return whole
