"""Make the model that a run starts from, and the samples that it learns from."""

from __future__ import annotations

import json
from pathlib import Path
from random import Random
from typing import Any

import torch
from torch import nn
from tqdm import trange
from transformers import PreTrainedConfig
from transformers.utils.hub import cached_file

from bandstand.models import KINDS, bundled, hub_address, load_model
from bandstand.training.bandcondinet_samples import BandCondiNetSamples
from bandstand.training.drawing import Samples, SongDrawer
from bandstand.training.options import PRESETS, TrainingOptions
from bandstand.training.packed import PackedSongs
from bandstand.training.sympac_samples import SymPACSamples
from modeling import BandCondiNet, SymPAC
from modeling.checkpoint import TOKENIZER_FILE, MusicModel
from tokenizer.errors import BandstandError
from tokenizer.tokens import merges_of

_VQ_CELLS, _VQ_BATCH_CELLS, _VQ_STEPS = 60_000, 256, 2500


def tokenizer_text(options: TrainingOptions) -> str:
    """The run's tokenizer file, which is copied so that training needs no miditok."""
    if options.start_from:
        name, hub_options = hub_address(options.start_from)
        return Path(str(cached_file(name, TOKENIZER_FILE, **hub_options))).read_text("utf-8")
    path = options.data / f"{options.model}-tokenizer.json"
    if not path.is_file():
        raise BandstandError(f"There is no prepared data in {options.data}: run `bandstand prepare` first.", "data")
    return path.read_text("utf-8")


def new_model(options: TrainingOptions, tokenizer: str) -> MusicModel:
    if options.start_from:
        return load_model(options.model, options.start_from)
    model_class: Any = SymPAC if options.model == "sympac" else BandCondiNet
    merges = [list(pair) for pair in merges_of(json.loads(tokenizer)["_model"])]
    config = model_class.config_class(**{**PRESETS[options.model][options.preset], **options.config}, merges=merges)
    with torch.random.fork_rng():
        torch.manual_seed(options.seed)
        model = model_class(config)
        for name, parameter in model.named_parameters():
            # Every residual branch and every logit starts silent.
            if name.endswith(("o_proj.weight", "down_proj.weight", "lm_head.weight", "scores.weight")):
                nn.init.zeros_(parameter)
            elif name.startswith("vqvae.") and parameter.ndim == 2:
                nn.init.kaiming_normal_(parameter)
    return model


def samples_for(model: MusicModel, path: Path, share: float = 1.0) -> Samples:
    songs = SongDrawer(PackedSongs(path), share)
    if isinstance(model, SymPAC):
        return SymPACSamples(songs, model.vocabulary, model.config.max_position_embeddings)
    return BandCondiNetSamples(songs, model.vocabulary)


def train_vqvae(model: BandCondiNet, samples: BandCondiNetSamples, options: TrainingOptions) -> None:
    """The VQ-VAE is trained first and then frozen, so that the decoders learn codes that hold still."""
    steps = min(_VQ_STEPS, options.steps or _VQ_STEPS, 1 + int(250 * options.minutes))
    cells = min(_VQ_CELLS, steps * _VQ_BATCH_CELLS)
    views = torch.from_numpy(samples.cell_views(Random(options.seed), cells)).to(model.device)
    generator = torch.Generator().manual_seed(options.seed)
    optimizer = torch.optim.AdamW(model.vqvae.parameters(), lr=1.5e-3, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.05, steps)
    model.vqvae.train()
    for _ in (progress := trange(steps, desc="Learning the codebook", mininterval=1)):
        loss = model.vqvae(views[torch.randint(len(views), (_VQ_BATCH_CELLS,), generator=generator)])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        progress.set_postfix(loss=f"{loss.item():.3f}", refresh=False)
    optimizer.zero_grad()


def starting_point(source: str) -> tuple[str, str]:
    """The kind of model that `source` holds, and where it is. A model's own name stands for the bundled weights."""
    if source in KINDS and not Path(source).exists():
        return source, str(bundled(source))
    name, hub_options = hub_address(source)
    try:
        kind = PreTrainedConfig.get_config_dict(name, **hub_options)[0].get("model_type")
    except (OSError, ValueError):
        kind = None
    if kind not in KINDS:
        raise BandstandError(f"{source} holds no Bandstand model to start from.", "model")
    return kind, source
