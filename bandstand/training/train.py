"""`bandstand train`: one model, to a time budget, resumable exactly. Needs neither miditok, symusic nor gradio.

Under `accelerate launch` the processes share each step's batch. All go by the first one's clock, and it alone saves.
"""

from __future__ import annotations

import copy
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import broadcast_object_list
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from tqdm import tqdm

from bandstand.training.attention import BLOCKWISE
from bandstand.training.bandcondinet_samples import BandCondiNetSamples
from bandstand.training.drawing import Batch, Samples
from bandstand.training.muon import cpu_dtype, optimizers
from bandstand.training.options import TrainingOptions
from bandstand.training.setup import new_model, samples_for, tokenizer_text, train_vqvae
from modeling import BandCondiNet, SymPAC
from modeling.checkpoint import TOKENIZER_FILE, MusicModel
from tokenizer.errors import BandstandError
from tokenizer.files import write_whole

STATE_FILE, LOG_FILE = "training-state.pt", "training-log.json"
_CPU_PASS_TOKENS, _CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 1536, 6144, 49152
_WARM_UP_STEPS = 40
_AVERAGED_STEPS = 100  # the weights that are exported are a moving average over about so many steps
_VALIDATION_WINDOWS = 64
_SECONDS_BETWEEN_SAVES, _SECONDS_BETWEEN_CHECKS = 240, 30
_SAVES_WITHOUT_GAIN = 3


@dataclass
class Log:
    """`losses` has (tokens seen, validation loss in nats a note), from before the first step to the last save."""

    step: int = 0
    tokens: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    losses: list[tuple[int, float]] = field(default_factory=list)


class Batches(Dataset[Batch]):
    """Batch n depends on the seed and on n alone, which is what makes a resumed run exact."""

    def __init__(self, samples: Samples, tokens: int, seed: int) -> None:
        self.samples, self.tokens, self.seed = samples, tokens, seed

    def __getitem__(self, number: int) -> Batch:
        return self.samples.batch(Random(f"{self.seed}/{number}"), self.tokens)


def train(options: TrainingOptions) -> Log:
    """Train until the budget is spent. `options.output` holds a loadable model after every save."""
    run = Run(options)
    log = run.finish()
    run.accelerator.wait_for_everyone()
    return log


def refuse_to_overwrite(output: Path) -> None:
    if output.is_file() or ((output / "config.json").exists() and not (output / STATE_FILE).exists()):
        raise BandstandError(f"{output} already holds something else: choose another output folder.", "output")


def loss_per_note(model: MusicModel, samples: Samples, windows: int = _VALIDATION_WINDOWS) -> float:
    rng, nats, notes = Random(0), 0.0, 0
    with torch.no_grad():
        for _ in range(windows):
            batch, window_notes = samples.scored_batch(rng)
            tensors = {name: torch.from_numpy(array).to(model.device) for name, array in batch.items()}
            nats += model(**tensors).loss.item() * int((batch["labels"][:, 1:] >= 0).sum())
            notes += window_notes
    return nats / notes


class Run:
    def __init__(self, options: TrainingOptions) -> None:
        self.options = options
        self.accelerator = Accelerator(cpu=options.device == "cpu", mixed_precision="no")
        self.device = self.accelerator.device
        self.on_cpu = self.device.type == "cpu"
        self.dtype = cpu_dtype() if self.on_cpu else torch.bfloat16 if torch.cuda.is_bf16_supported() else torch.float32
        state = self._saved_state()
        self.tokenizer = state["tokenizer"] if state else tokenizer_text(options)
        self.model = new_model(options, self.tokenizer).to(self.device)
        self.samples = samples_for(self.model, options.data / "train.npz", options.song_share)
        self.validation = samples_for(self.model, options.data / "validation.npz")
        if isinstance(self.model, BandCondiNet) and isinstance(self.samples, BandCondiNetSamples):
            if not state and not options.start_from:
                train_vqvae(self.model, self.samples, options)
            self.model.vqvae.requires_grad_(False)
        self.parallel = self.accelerator.prepare_model(self.model)  # which gives all the first process's weights
        self.average = copy.deepcopy(self.model).eval()
        self.optimizers = optimizers(self.model, self.dtype)
        self.peak_rates = [optimizer.param_groups[0]["lr"] * options.learning_rate for optimizer in self.optimizers]
        self.log = Log()
        if state:
            self._restore(state)
        else:
            self._validate()
        self._speed_up()

    def finish(self) -> Log:
        options, log = self.options, self.log
        usual, in_a_pass = (_CPU_BATCH_TOKENS, _CPU_PASS_TOKENS) if self.on_cpu else (_GPU_BATCH_TOKENS,) * 2
        batch_tokens = options.batch_tokens // self.accelerator.num_processes if options.batch_tokens else usual
        passes = max(batch_tokens // in_a_pass, 1)
        batches = self._batches(batch_tokens // passes, log.step * passes)
        between_saves = _SECONDS_BETWEEN_CHECKS if options.stop_early else _SECONDS_BETWEEN_SAVES
        saved_at, saved_step = log.seconds, -1
        clock, cpu_clock = time.monotonic() - log.seconds, time.process_time() - log.cpu_seconds
        self.model.train()
        layout, is_quiet = "{l_bar}{bar}| {elapsed}{postfix}", not self.accelerator.is_main_process
        with tqdm(total=100, desc="Training", bar_format=layout, mininterval=1, disable=is_quiet) as bar:
            while self._spent() < 1 and not self._has_turned():
                loss = self._step([next(batches) for _ in range(passes)])
                log.seconds, log.cpu_seconds = self._agreed(time.monotonic() - clock), time.process_time() - cpu_clock
                if log.seconds - saved_at >= between_saves:
                    self.save()
                    saved_at, saved_step = log.seconds, log.step
                bar.set_postfix(step=log.step, loss=f"{loss:.3f}", validation=f"{log.losses[-1][1]:.3f}", refresh=False)
                bar.update(100 * min(self._spent(), 1) - bar.n)
        if saved_step != log.step:
            self.save()
        return log

    def save(self) -> None:
        """Every file is replaced whole, so a kill at any moment loses only the steps since the last save."""
        log, output = self.log, self.options.output
        if log.losses[-1][0] != log.tokens:
            self._validate()
        if not self.accelerator.is_main_process:
            return
        output.mkdir(parents=True, exist_ok=True)
        for abandoned in output.glob(".saving-*"):  # by a run that was killed while it saved
            shutil.rmtree(abandoned)
        is_best = log.losses[-1][1] <= min(loss for _, loss in log.losses)
        with TemporaryDirectory(dir=output, prefix=".saving-") as folder:
            state = {
                "model": self.model.state_dict(),
                "average": self.average.state_dict(),
                "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
                "log": vars(log),
                "tokenizer": self.tokenizer,
            }
            torch.save(state, Path(folder, STATE_FILE))
            if is_best or not self.options.stop_early:
                self._export(self.average, Path(folder))
            elif not (output / TOKENIZER_FILE).exists():  # nothing has beaten the weights that the run began with
                self._export(new_model(self.options, self.tokenizer), Path(folder))
            for path in sorted(Path(folder).iterdir(), key=lambda path: path.name != STATE_FILE):
                path.replace(output / path.name)
        write_whole(output / LOG_FILE, json.dumps(vars(log)).encode())

    def _validate(self) -> None:
        self.log.losses.append((self.log.tokens, self._agreed(loss_per_note(self.average, self.validation))))

    def _agreed(self, value: float) -> float:
        """The first process's value, so that all stop and save together."""
        return broadcast_object_list([value])[0]

    def _export(self, model: MusicModel, folder: Path) -> None:
        copy.deepcopy(model).half().save_pretrained(folder, max_shard_size="15MB", with_tokenizer=False)
        (folder / TOKENIZER_FILE).write_text(self.tokenizer, "utf-8")

    def _saved_state(self) -> dict[str, Any] | None:
        refuse_to_overwrite(self.options.output)
        path = self.options.output / STATE_FILE
        return torch.load(path, map_location="cpu", weights_only=True) if path.exists() else None

    def _restore(self, state: dict[str, Any]) -> None:
        try:
            self.model.load_state_dict(state["model"])
        except RuntimeError as error:
            raise BandstandError(f"{self.options.output} holds a run of another model or size.", "output") from error
        self.average.load_state_dict(state["average"])
        for optimizer, saved in zip(self.optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        self.log = Log(**state["log"])

    def _speed_up(self) -> None:
        if isinstance(self.model, SymPAC) and self.on_cpu:
            self.model.set_attn_implementation(BLOCKWISE)
        if self.options.compile:
            is_sympac = isinstance(self.model, SymPAC)
            for layer in self.model.get_submodule("model.layers" if is_sympac else "decoders").children():
                layer.compile(dynamic=False if is_sympac else None)
            self.model.get_submodule("musical_bias").compile(dynamic=False if is_sympac else None)

    def _batches(self, tokens: int, first: int) -> Iterator[dict[str, Tensor]]:
        """This process's turns, from its `first` on."""
        processes, own = self.accelerator.num_processes, self.accelerator.process_index
        cores = (os.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        workers = 0 if self.on_cpu else max(cores - 2, 1)
        batches, turns = Batches(self.samples, tokens, self.options.seed), count(first * processes + own, processes)
        return iter(DataLoader(batches, None, sampler=turns, num_workers=workers, pin_memory=not self.on_cpu))

    def _step(self, batches: list[dict[str, Tensor]]) -> float:
        options, log = self.options, self.log
        rate = min((log.step + 1) / _WARM_UP_STEPS, (1 - self._spent()) / max(options.decay, 1e-9), 1)
        total = torch.zeros((), device=self.device)
        for batch in batches:
            inputs = {name: x.to(self.device, non_blocking=True) for name, x in batch.items()}
            with nullcontext() if batch is batches[-1] else self.accelerator.no_sync(self.parallel):
                with torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
                    loss = self.parallel(**inputs).loss
                self.accelerator.backward(loss / len(batches))
            total += loss.detach()
        tokens = torch.stack([batch["input_ids"].count_nonzero() for batch in batches]).sum()
        log.tokens += int(self.accelerator.reduce(tokens.to(self.device), "sum"))
        self.accelerator.clip_grad_norm_(self.model.parameters(), 1.0)
        for optimizer, peak in zip(self.optimizers, self.peak_rates, strict=True):
            optimizer.param_groups[0]["lr"] = peak * rate
            optimizer.step()
            optimizer.zero_grad()
        log.step += 1
        with torch.no_grad():
            for average, weight in zip(self.average.parameters(), self.model.parameters(), strict=True):
                average.lerp_(weight, 1 / min(1 + log.step / 10, _AVERAGED_STEPS))
        return total.item() / len(batches)

    def _spent(self) -> float:
        options = self.options
        return self.log.step / options.steps if options.steps else self.log.seconds / (60 * options.minutes)

    def _has_turned(self) -> bool:
        losses = [loss for _, loss in self.log.losses]
        return self.options.stop_early and len(losses) - 1 - losses.index(min(losses)) >= _SAVES_WITHOUT_GAIN
