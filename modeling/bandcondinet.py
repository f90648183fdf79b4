"""BandCondiNet: feature encoders, bottom decoders, the Cross-Track Transformer and top decoders, shared by all tracks.

Departures from the paper:
- Positions are rotary, in musical time, so any number of bars fits.
- A cell's encoding, its codes for this beat and the next, and the token's cues are added to every token.
- A cell hears the kept tracks, and any condition may be withheld.
- The bar similarity of equation 6 is 2 * sigmoid, which neither turns negative nor depends on the song's length.
- The tracks share one output layer, with a bias for each role.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import torch
from huggingface_hub.dataclasses import strict
from torch import Tensor, nn
from transformers import PreTrainedConfig
from transformers.modeling_outputs import CausalLMOutput

from modeling.checkpoint import MusicModel
from modeling.cues import CueEmbedding, MusicalBias, SummedEmbedding
from modeling.layers import KeyValues, Layer, Packing, View, additive, rotation
from modeling.vqvae import VQVAE
from tokenizer import grid
from tokenizer import tokens as t
from tokenizer.bandcondinet.conditions import CONTEXT_BINS, HEARD_WIDTH
from tokenizer.bandcondinet.features import CODES, FEATURE_BINS, SPANS
from tokenizer.bandcondinet.grammar import BANDCONDINET_CUES, CoverBrief
from tokenizer.cell_reader import HEAD_CUES
from tokenizer.theory import ROLES

if TYPE_CHECKING:
    from transformers import LogitsProcessorList

_POSITION, _BAR, _SPAN, _ROLE = map([*HEAD_CUES, *BANDCONDINET_CUES].index, ("position", "bar", "span", "role"))
_BAR_TIME = grid.MAX_STEPS + 1
_PACKED_MULTIPLE = 128  # few distinct shapes, so that the matrix kernels are reused


@strict
class BandCondiNetConfig(PreTrainedConfig):
    model_type = "bandcondinet"

    vocab_size: int = 0  # set from the merges
    hidden_size: int = 256
    intermediate_size: int = 512
    num_attention_heads: int = 4
    encoder_layers: int = 1
    bottom_layers: int = 2
    cross_track_layers: int = 1
    top_layers: int = 2
    codebook_size: int = 1024
    code_width: int = 32
    use_sea: bool = True
    use_ctt: bool = True
    use_expert_features: bool = True
    use_learned_features: bool = True
    initializer_range: float = 0.02
    merges: list[list[int]] | None = None
    format_version: int = t.FORMAT_VERSION


@dataclass
class Encoded:
    """A window's encoded conditions, and the cache of the tokens decoded under them."""

    songs: Tensor  # (rows,): rows with the same number play together
    has_bar: Tensor  # (rows, bars)
    spans: Tensor  # (rows, bars, SPANS, width), added to the tokens of each quarter of a cell
    similarity: Tensor | None  # (rows, bars, bars)
    features: list[Tensor]  # each decoder layer's cross-attention keys and values
    caches: list[KeyValues] | None = None
    key_bars: list[Tensor] = field(default_factory=list)  # each cached token's bar; -1 for padding


class BandCondiNet(MusicModel):
    config: BandCondiNetConfig
    config_class = BandCondiNetConfig
    kinds = t.BANDCONDINET_KINDS

    def __init__(self, config: BandCondiNetConfig) -> None:
        super().__init__(config)
        width = config.hidden_size

        def layers(count: int, is_decoder: bool = False) -> nn.ModuleList:
            shape = width, config.num_attention_heads, config.intermediate_size
            return nn.ModuleList(Layer(*shape, is_decoder) for _ in range(count))

        self.vqvae = VQVAE(config.codebook_size, config.code_width, width)
        self.context_embedding = SummedEmbedding(CONTEXT_BINS, width)
        self.expert_embedding = SummedEmbedding(FEATURE_BINS, width)
        self.condition_proj = nn.Linear(CODES * config.code_width + HEARD_WIDTH + len(FEATURE_BINS), width, bias=False)
        self.span_proj = nn.Linear(4 * config.code_width, width, bias=False)
        self.feature_encoder = layers(config.encoder_layers)
        self.feature_norm = nn.RMSNorm(width, eps=1e-6)
        self.similarity_proj = nn.Linear(width, width // 2, bias=False) if config.use_sea else None
        self.embed_tokens = nn.Embedding(config.vocab_size, width)
        self.cue_embedding = CueEmbedding(BANDCONDINET_CUES, config.vocab_size, width)
        self.decoders = layers(config.bottom_layers + config.top_layers, is_decoder=True)
        self.cross_track = layers(config.cross_track_layers if config.use_ctt else 0)
        self.norm = nn.RMSNorm(width, eps=1e-6)
        self.lm_head = nn.Linear(width, config.vocab_size, bias=False)
        self.role_bias = nn.Embedding(len(ROLES), config.vocab_size)
        self.musical_bias = MusicalBias(self.vocabulary, width)
        self.post_init()

    @property
    def _head_width(self) -> int:
        return self.config.hidden_size // self.config.num_attention_heads

    def encode(
        self,
        songs: Tensor,
        has_bar: Tensor,
        context: Tensor,
        features: Tensor,
        views: Tensor,
        codes_given: Tensor,
        heard: Tensor,
        use_cache: bool = False,
    ) -> Encoded:
        """Equations 3, 4 and 6, from the arrays of `tokenizer.bandcondinet.conditions`."""
        rows, bars = has_bar.shape
        features = features * self.config.use_expert_features
        with torch.no_grad():
            codes = self.vqvae.codebook[self.vqvae.encode(views)]  # (rows, bars, SPANS, 2, code width)
            codes = (codes * (codes_given & self.config.use_learned_features)[..., None]).flatten(-2)
        # The bins are ordered, which their embeddings would be slow to learn.
        amounts = features / 16
        cells = self.context_embedding(context) + self.expert_embedding(features)
        cells = cells + self.condition_proj(torch.cat([codes.flatten(-2), heard, amounts], dim=-1))
        packing = Packing(rows, bars)
        turn = rotation(_BAR_TIME * torch.arange(bars, device=songs.device)[None], self._head_width)
        states = packing.pack(cells)
        for layer in self.feature_encoder:
            states = layer(states, View(packing, additive(has_bar[:, None]), turn))
        states = self.feature_norm(states)
        encoded = packing.pad(states)  # (rows, bars, width)
        timeline = codes.flatten(1, 2)
        upcoming = nn.functional.pad(timeline[:, 1:], (0, 0, 0, 1))
        spans = self.span_proj(torch.cat([timeline, upcoming], dim=-1)).unflatten(1, (bars, SPANS))
        similarity = None
        if self.similarity_proj:
            queries, keys = self.similarity_proj(encoded).chunk(2, dim=-1)
            similarity = 2 * torch.sigmoid(queries @ keys.transpose(1, 2) / queries.shape[-1])
        return Encoded(
            songs,
            has_bar,
            spans + encoded[:, :, None],
            similarity,
            [layer.cross_attn.keys_and_values(states, packing, turn) for layer in self.decoders],  # type: ignore[union-attr,operator]
            [KeyValues() for _ in self.decoders] if use_cache else None,
        )

    def decode(self, input_ids: Tensor, cues: Tensor, encoded: Encoded) -> tuple[Tensor, Packing]:
        """Equations 5 and 8 to 11: the packed final states of (rows, tokens), padded anywhere.

        With a cache, every track's Bar token for one bar must come in the same call.
        """
        is_real = input_ids != t.PAD()
        bars = cues[..., _BAR].clamp(max=encoded.has_bar.shape[1] - 1)
        packing = self._packing(is_real)
        view, features_view = self._views(cues, torch.where(is_real, bars, -1), encoded, packing)
        rows = torch.arange(len(bars), device=bars.device)[:, None]
        spans = packing.pack((rows * encoded.has_bar.shape[1] + bars) * SPANS + cues[..., _SPAN])
        states = self.embed(packing.pack(input_ids), packing.pack(cues))
        states = states + encoded.spans.flatten(0, 2).index_select(0, spans)
        is_bar_line = (input_ids == t.BAR()) & (cues[..., _BAR] == bars) & encoded.has_bar.gather(1, bars)
        for number, layer in enumerate(self.decoders):
            if number == self.config.bottom_layers and self.cross_track and is_bar_line.any():
                cells = packing.pack(torch.where(is_bar_line, bars * len(rows) + rows, -1))
                states = self.across_tracks(states, cells, encoded)
            cache = encoded.caches[number] if encoded.caches else None
            states = layer(states, view, cache, (encoded.features[number], features_view))
        return self.norm(states), packing

    def embed(self, input_ids: Tensor, cues: Tensor) -> Tensor:
        return self.embed_tokens(input_ids) * self.config.hidden_size**0.5 + self.cue_embedding(cues)

    def turns(self, bars: Tensor, cues: Tensor) -> tuple[Tensor, Tensor]:
        """The rotation of each token's own time, and of its bar's."""
        times = bars * _BAR_TIME + (cues[..., _POSITION] + 1) % _BAR_TIME
        return rotation(times, self._head_width), rotation(bars * _BAR_TIME, self._head_width)

    def score(self, states: Tensor, cues: Tensor) -> Tensor:
        """Equation 12."""
        return self.musical_bias(states, cues, self.lm_head(states) + self.role_bias(cues[..., _ROLE]))

    def forward(
        self,
        input_ids: Tensor,
        cues: Tensor,
        songs: Tensor,
        has_bar: Tensor,
        context: Tensor,
        features: Tensor,
        views: Tensor,
        codes_given: Tensor,
        heard: Tensor,
        labels: Tensor | None = None,
    ) -> CausalLMOutput:
        encoded = self.encode(songs, has_bar, context, features, views, codes_given, heard)
        states, packing = self.decode(input_ids, cues, encoded)
        logits = self.score(states, packing.pack(cues))
        loss = None
        if labels is not None:  # equation 13
            targets = nn.functional.pad(labels[:, 1:], (0, 1), value=-100)
            loss = nn.functional.cross_entropy(logits, packing.pack(targets))
        return CausalLMOutput(loss=loss, logits=None if self.training else packing.pad(logits))  # type: ignore[arg-type]

    def generate(
        self, brief: CoverBrief, logits_processor: LogitsProcessorList | None = None, **options: Any
    ) -> Tensor:
        """Write one window's tracks in parallel: (tracks, tokens), padded. `options` are `seed` and `temperature`.

        Stock `generate()` cannot make rows wait for each other at a bar line.
        """
        from modeling.covering import generate

        return generate(self, brief, logits_processor, **options)

    def _packing(self, is_real: Tensor) -> Packing:
        rows, columns = is_real.shape
        if not self.training:
            return (
                Packing(rows, columns) if is_real.all() else Packing(rows, columns, is_real.flatten().nonzero()[:, 0])
            )
        count = -(-int(is_real.sum()) // _PACKED_MULTIPLE) * _PACKED_MULTIPLE
        return Packing(rows, columns, (~is_real).flatten().byte().argsort(stable=True)[:count])

    def _views(self, cues: Tensor, bars: Tensor, encoded: Encoded, packing: Packing) -> tuple[View, View]:
        key_bars = torch.cat([*encoded.key_bars, bars], dim=1)
        if encoded.caches:
            encoded.key_bars = [key_bars]
        columns = torch.arange(key_bars.shape[1], device=bars.device)
        is_visible = (columns <= columns[-bars.shape[1] :, None]) & (key_bars >= 0)[:, None]
        similarity = None
        if encoded.similarity is not None:  # tiled over each bar's tokens, as in figure 3
            numbers = torch.arange(encoded.has_bar.shape[1], device=bars.device)
            queries, keys = ((each[..., None] == numbers).to(encoded.similarity.dtype) for each in (bars, key_bars))
            similarity = (queries @ encoded.similarity @ keys.transpose(1, 2))[:, None]
        turn, bar_turn = self.turns(bars, cues)
        return (
            View(packing, additive(is_visible), turn, similarity),
            View(packing, additive(encoded.has_bar[:, None]), bar_turn),
        )

    def across_tracks(self, states: Tensor, cells: Tensor, encoded: Encoded) -> Tensor:
        """Equations 9 and 10. `cells` numbers each Bar token by bar and row, and is -1 for the other tokens."""
        rows = len(encoded.songs)
        at = (cells >= 0).nonzero()[:, 0]
        bars, bar = (cells[at] // rows).unique(return_inverse=True)
        packing = Packing(len(bars), rows, bar * rows + cells[at] % rows)
        is_present = packing.pad(states.new_ones(len(at), 1))[..., 0] > 0  # (bars, rows)
        view = View(packing, additive(is_present[:, None] & (encoded.songs == encoded.songs[:, None])))
        mixed = states[at]
        for layer in self.cross_track:
            mixed = layer(mixed, view)
        return states.index_copy(0, at, mixed)
