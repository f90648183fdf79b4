"""The VQ-VAE behind BandCondiNet's learned features (section 3.1.2): eight codes a cell, from one codebook.

The paper's is a Transformer over a cell's tokens. This one encodes each quarter of the cell twice, as a rhythm and
as pitch content, so that it trains in a minute and either half can be withheld.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from tokenizer.bandcondinet.features import PITCH_WIDTH, RHYTHM_WIDTH

_VIEWS = (RHYTHM_WIDTH, PITCH_WIDTH)
_COMMITMENT = 0.25
_DECAY = 0.99
_DEAD_BELOW = 0.02  # uses a batch, on the moving average


def _perceptron(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width), nn.GELU(), nn.Linear(width, width), nn.GELU(), nn.Linear(width, outputs)
    )


class VQVAE(nn.Module):
    codebook: Tensor
    usage: Tensor

    def __init__(self, codebook_size: int, code_width: int, width: int) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(_perceptron(view, width, code_width) for view in _VIEWS)
        self.decoders = nn.ModuleList(_perceptron(code_width, width, view) for view in _VIEWS)
        self.register_buffer("codebook", torch.randn(codebook_size, code_width))
        self.register_buffer("usage", torch.zeros(codebook_size))

    def encode(self, views: Tensor) -> Tensor:
        """Equation 2: (..., spans, view width) to codes (..., spans, 2)."""
        return self._nearest(self._latents(views))

    def forward(self, views: Tensor) -> Tensor:
        """The reconstruction and commitment loss. In training, the codebook follows by moving average."""
        latents = self._latents(views)
        codes = self._nearest(latents)
        chosen = self.codebook[codes]
        if self.training:
            self._update(latents.detach().flatten(0, -2), codes.flatten())
        passed = latents + (chosen - latents).detach()  # straight-through
        rebuilt = torch.cat([decode(passed[..., n, :]) for n, decode in enumerate(self.decoders)], dim=-1)
        return (rebuilt - views).square().sum(-1).mean() + _COMMITMENT * (latents - chosen).square().mean()

    def _latents(self, views: Tensor) -> Tensor:
        latents = [encode(view) for encode, view in zip(self.encoders, views.split(_VIEWS, dim=-1), strict=True)]
        return nn.functional.rms_norm(torch.stack(latents, dim=-2).float(), self.codebook.shape[1:])

    def _nearest(self, latents: Tensor) -> Tensor:
        with torch.autocast(latents.device.type, enabled=False):
            codebook = self.codebook.float()
            return (latents.detach() @ codebook.T - codebook.square().sum(-1) / 2).argmax(-1)

    def _update(self, latents: Tensor, codes: Tensor) -> None:
        counts = torch.bincount(codes, minlength=len(self.codebook))
        sums = torch.zeros_like(self.codebook).index_add_(0, codes, latents)
        totals = _DECAY * self.usage[:, None] * self.codebook + (1 - _DECAY) * sums
        self.usage.mul_(_DECAY).add_(counts, alpha=1 - _DECAY)
        self.codebook.copy_(totals / self.usage[:, None].clamp_min(1e-8))
        # Dead codes restart on the latents that the codebook serves worst.
        dead = torch.nonzero(self.usage < _DEAD_BELOW).flatten()[: len(latents) // 32]
        worst = (latents - self.codebook[codes]).square().sum(-1).topk(len(dead)).indices
        self.codebook[dead], self.usage[dead] = latents[worst], 4 * _DEAD_BELOW
