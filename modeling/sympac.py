"""SymPAC: a Llama decoder over prompt bars and song bars.

It departs from a plain Llama at its two ends only. Embeddings of cues are added to each token's, and the logits
get a bias shared by musical meaning. The cues are derived from the tokens, so stock `generate()` works.
"""

from __future__ import annotations

from typing import Any

import torch
from huggingface_hub.dataclasses import strict
from torch import Tensor, nn
from transformers import Cache, GenerationMixin, LlamaConfig, LlamaModel
from transformers.modeling_outputs import CausalLMOutputWithPast

from modeling.checkpoint import MusicModel
from modeling.cues import CueEmbedding, MusicalBias
from tokenizer import tokens as t
from tokenizer.sympac.reader import SYMPAC_CUES, SymPACReader


@strict
class SymPACConfig(LlamaConfig):
    model_type = "sympac"

    hidden_size: int = 256
    intermediate_size: int = 704
    num_hidden_layers: int = 6
    num_attention_heads: int = 4
    max_position_embeddings: int = 768
    pad_token_id: int | None = t.PAD()
    bos_token_id: int | None = t.BOS()
    eos_token_id: int | list[int] | None = t.EOS()
    merges: list[list[int]] | None = None
    format_version: int = t.FORMAT_VERSION


class SymPAC(MusicModel, GenerationMixin):
    config: SymPACConfig
    config_class = SymPACConfig
    kinds = t.SYMPAC_KINDS
    base_model_prefix = "model"
    _supports_sdpa = True
    _supports_attention_backend = True

    def __init__(self, config: SymPACConfig) -> None:
        super().__init__(config)
        self.model = LlamaModel(config)
        self.cue_embedding = CueEmbedding(SYMPAC_CUES, config.vocab_size, config.hidden_size)
        self.lm_head = nn.Linear(config.hidden_size, config.vocab_size, bias=False)
        self.musical_bias = MusicalBias(self.vocabulary, config.hidden_size)
        self.post_init()
        self.generation_config.update(do_sample=True, top_k=0, max_length=8192)

    def read(self, input_ids: Tensor) -> Tensor:
        """The cues of whole sequences: (batch, tokens, cues)."""
        rows = [SymPACReader(self.vocabulary).read(row) for row in input_ids.tolist()]
        return torch.tensor(rows, device=input_ids.device)

    def embed(self, input_ids: Tensor, cues: Tensor) -> Tensor:
        return self.model.embed_tokens(input_ids) * self.config.hidden_size**0.5 + self.cue_embedding(cues)

    def score(self, hidden: Tensor, cues: Tensor) -> Tensor:
        return self.musical_bias(hidden, cues, self.lm_head(hidden))

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        position_ids: Tensor | None = None,
        cache: Cache | None = None,
        cues: Tensor | None = None,
        labels: Tensor | None = None,
        use_cache: bool | None = None,
        logits_to_keep: int = 0,
        return_dict: bool | None = None,
    ) -> CausalLMOutputWithPast:
        """`cues` are derived from `input_ids` if left out, which needs the sequence from its start."""
        if cues is None:
            if cache is not None and cache.get_seq_length():
                raise ValueError("With a filled cache, pass cues=model.read(whole_sequence)[:, -new_tokens:].")
            cues = self.read(input_ids)
        outputs = dict(
            self.model(
                inputs_embeds=self.embed(input_ids, cues),
                attention_mask=attention_mask,
                position_ids=position_ids,
                use_cache=labels is None if use_cache is None else use_cache,
                **({} if cache is None else {"cache": cache}),
            )
        )
        logits = self.score(outputs.pop("last_hidden_state")[:, -logits_to_keep:], cues[:, -logits_to_keep:])
        loss = None if labels is None else next_token_loss(logits, labels)
        return CausalLMOutputWithPast(loss=loss, logits=logits, **outputs)  # type: ignore[arg-type]

    def prepare_inputs_for_generation(self, input_ids: Tensor, *args: Any, **kwargs: Any) -> dict[str, Any]:  # type: ignore[override]
        inputs = super().prepare_inputs_for_generation(input_ids, *args, **kwargs)  # type: ignore[arg-type]
        inputs["cues"] = self.read(input_ids)[:, -inputs["input_ids"].shape[1] :]
        return inputs


def next_token_loss(logits: Tensor, labels: Tensor) -> Tensor:
    targets = nn.functional.pad(labels[:, 1:], (0, 1), value=-100)
    return nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten())
