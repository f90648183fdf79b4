import copy
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tarfile
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random

import pytest
import torch
from grids import random_bandcondinet, random_sympac
from safetensors.torch import load_file
from transformers import AutoModel, Trainer, TrainingArguments

import bandstand
from bandstand.cli import main
from bandstand.corpus import midi_files
from bandstand.training import analysed
from bandstand.training import train as training
from bandstand.training.options import TrainingOptions
from bandstand.training.packed import PackedSongs
from bandstand.training.prepare import prepare
from bandstand.training.setup import samples_for
from bandstand.training.tidy import tidy
from bandstand.training.train import train
from tokenizer.theory import GENRES

CLEAN = next(Path(__file__).parent.glob("fixtures/**/clean.mid"))


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("songs")
    song = bandstand.analyze(CLEAN)
    for semitones in range(4):
        song.transposed(semitones).save(folder / f"{semitones}.mid")
    with tarfile.open(folder / "more.tar.gz", "w:gz") as archive:
        archive.add(CLEAN, "artist/SONG.MID")
    for name in ("a", "b"):
        (folder / f"{name}.mid").write_text("<html>")
    data = tmp_path_factory.mktemp("data")
    return data, prepare([folder], data, workers=2)


def tiny(model, data, output, steps):
    return TrainingOptions(model, data, output, steps=steps, preset="tiny", batch_tokens=768, decay=0, device="cpu")


def test_preparing_reads_folders_and_archives_and_counts_bad_files_by_cause(prepared):
    data, report = prepared
    assert report.songs == {"train": 4, "validation": 1} and list(report.skipped.values()) == [2]
    assert "MIDI" in next(iter(report.skipped))
    assert {grid.bars[0].chords for grid in (PackedSongs(data / "train.npz")[n] for n in range(4))} == {((0, 0),)}


def test_the_test_split_is_never_packed(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.mid").write_bytes(CLEAN.read_bytes())
    (tmp_path / "labels.csv").write_text("file,split,genre\na.mid,train,Jazz\nb.mid,validation,\nc.mid,test,Rock\n")
    assert prepare([tmp_path], tmp_path / "data", tmp_path / "labels.csv", 1).songs == {"train": 1, "validation": 1}
    assert GENRES[PackedSongs(tmp_path / "data/train.npz")[0].genre] == "jazz"


def contents(data):
    splits = PackedSongs(data / "train.npz"), PackedSongs(data / "validation.npz")
    return [([songs[n] for n in range(len(songs))], songs.weights.tolist()) for songs in splits]


@pytest.fixture
def corpus(tmp_path):
    """Three arrangements of one song that lie shards apart, four other songs, and a shard's worth of bad files."""
    song, folder = bandstand.analyze(CLEAN), tmp_path / "songs"
    folder.mkdir()
    for number, name in enumerate(["a.1", "a.2", "a", "b", "c", os.fsdecode(b"d\xe9"), "e"]):
        song.at_tempo(60 + 20 * number).save(folder / f"{name}.mid")
    for name in ("a.3", "a.4"):
        (folder / f"{name}.mid").write_text(name)
    return folder


def test_shards_hold_what_one_file_would_and_replace_earlier_ones(corpus, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(analysed, "SHARD_FILES", 2)
        report = prepare([corpus], tmp_path / "data", workers=1)
    sharded = contents(tmp_path / "data")
    assert (tmp_path / "data/train-2.npz").exists()
    assert sorted(sharded[0][1] + sharded[1][1]) == [1 / 3] * 3 + [1] * 4
    assert prepare([corpus], tmp_path / "data", workers=1) == report and contents(tmp_path / "data") == sharded
    assert not (tmp_path / "data/train-1.npz").exists()


def test_preparing_reads_a_shard_at_a_time_and_goes_on_after_a_stop(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(analysed, "SHARD_FILES", 2)

    def stopping(*sources, **options):
        yield from islice(midi_files(*sources, **options), 6)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("bandstand.training.prepare.midi_files", stopping)
        prepare([corpus], tmp_path / "data", workers=1)
    assert len(list(tmp_path.glob("data/*/*.npz"))) == 3 and not (tmp_path / "data/train.npz").exists()

    bandstand.analyze(CLEAN).at_tempo(200).save(corpus / "b.mid")  # which lies in the third shard
    written = []
    with monkeypatch.context() as patch:
        patch.setattr(analysed, "write_whole", lambda path, data: written.append(path.write_bytes(data)))
        report = prepare([corpus], tmp_path / "data", workers=1)
    assert len(written) == 3 and not list(tmp_path.glob("data/*/"))
    assert prepare([corpus], tmp_path / "afresh", workers=1) == report
    assert contents(tmp_path / "data") == contents(tmp_path / "afresh")


def test_doublings_and_freely_played_songs_stay_out_of_training():
    song = bandstand.analyze(CLEAN)
    assert len(tidy(replace(song, tracks=(*song.tracks, replace(song.tracks[0], doubles=0)))).parts) == 4
    with pytest.raises(bandstand.BandstandError, match="freely"):
        tidy(replace(song, on_grid=False))


@pytest.mark.parametrize("model", ["sympac", "bandcondinet"])
def test_a_run_that_is_killed_resumes_exactly_and_learns(prepared, tmp_path, monkeypatch, model):
    whole = train(tiny(model, prepared[0], tmp_path / "whole", 8))
    assert whole.losses[-1][1] < 0.98 * whole.losses[0][1]

    def die_at_the_fifth(run, batches, step=training.Run._step):
        if run.log.step == 3:
            run.save()
        if run.log.step == 5:
            raise KeyboardInterrupt
        return step(run, batches)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(training.Run, "_step", die_at_the_fifth)
        train(tiny(model, prepared[0], tmp_path / "parts", 8))
    assert json.loads((tmp_path / "parts/training-log.json").read_text())["step"] == 3
    train(tiny(model, prepared[0], tmp_path / "parts", 8))
    weights = [load_file(tmp_path / name / "model.safetensors") for name in ("whole", "parts")]
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    loaded = AutoModel.from_pretrained(tmp_path / "parts")
    batch = samples_for(loaded, prepared[0] / "train.npz").batch(Random(0), 768)
    assert loaded(**{name: torch.from_numpy(array) for name, array in batch.items()}).loss.isfinite()


@pytest.mark.parametrize("model", ["sympac", "bandcondinet"])
def test_two_processes_resume_a_run_and_learn_what_one_would(prepared, tmp_path, model):
    def options(name, steps):
        return replace(tiny(model, prepared[0], tmp_path / name, steps), batch_tokens=6144)

    train(options("one", 1))
    shutil.copytree(tmp_path / "one", tmp_path / "two")
    alone = train(options("one", 4))
    before = load_file(tmp_path / "two/model.safetensors")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = f"-m accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port {port} -m bandstand"
    flags = "--preset tiny --steps 4 --batch-tokens 6144 --decay 0 --device cpu"
    command = [sys.executable, *launch.split(), "train", model, "--data", prepared[0], "-o", tmp_path / "two"]
    result = subprocess.run([*command, *flags.split()], capture_output=True, text=True, timeout=300)
    assert result.stdout.count(f"4 steps, {alone.tokens:,} tokens") == 1, result.stderr

    def learned(name):
        weights = load_file(tmp_path / name / "model.safetensors")
        return torch.cat([(weights[key] - before[key]).float().flatten() for key in before])

    assert (learned("two") - learned("one")).norm() < 0.05 * learned("one").norm()


def test_training_does_not_overwrite_a_model(prepared, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(bandstand.BandstandError, match="already holds"):
        train(tiny("sympac", prepared[0], tmp_path, 1))


def test_training_runs_without_the_midi_and_page_libraries(prepared, tmp_path):
    arguments = ["train", "sympac", "--data", str(prepared[0]), "-o", str(tmp_path), "--preset=tiny", "--minutes=0.01"]
    absent = "sys.modules.update(dict.fromkeys(['miditok', 'symusic', 'gradio', 'onnxruntime']))"
    code = f"import sys; {absent}; from bandstand.cli import main; sys.exit(main({arguments}))"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "nats a note" in result.stdout, result.stderr
    assert bandstand.SymPACTokenizer.from_pretrained(tmp_path).is_trained


def test_fine_tuning_on_a_folder_reports_the_loss_before_and_after(prepared, tmp_path, capsys):
    train(tiny("sympac", prepared[0], tmp_path / "base", 2))
    (tmp_path / "songs").mkdir()
    for name in "abc":
        (tmp_path / "songs" / f"{name}.mid").write_bytes(CLEAN.read_bytes())
    folders = {"--from": "base", "--data": "songs", "-o": "mine"}
    arguments = [word for flag, name in folders.items() for word in (flag, str(tmp_path / name))]
    assert main(["train", *arguments, "--steps=8", "--batch-tokens=768"]) == 0
    before, after = map(float, re.findall(r"([\d.]+) (?:nats a note before|after)", capsys.readouterr().out))
    assert after < before and bandstand.compose("verse 1", tracks="bass", model=tmp_path / "mine").tracks[0].notes.size


def test_fine_tuning_stops_when_it_makes_things_worse_and_keeps_the_best_weights(prepared, tmp_path, monkeypatch):
    train(tiny("sympac", prepared[0], tmp_path / "base", 2))
    monkeypatch.setattr(training, "_SECONDS_BETWEEN_CHECKS", 0)
    ruinous = {"start_from": str(tmp_path / "base"), "learning_rate": 1e4, "stop_early": True}
    assert train(replace(tiny("sympac", prepared[0], tmp_path / "mine", 50), **ruinous)).step == 3
    torch.testing.assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("base", "mine")))


@pytest.mark.parametrize("new_model", [random_sympac, random_bandcondinet])
def test_the_stock_trainer_learns_from_prepared_data(prepared, tmp_path, new_model):
    model = copy.deepcopy(new_model())
    data = bandstand.WindowDataset(model, prepared[0], length=2)
    arguments = TrainingArguments(
        tmp_path, per_device_train_batch_size=2, max_steps=4, learning_rate=0.01, use_cpu=True, save_strategy="no"
    )
    trainer = Trainer(model, arguments, data_collator=bandstand.collate, train_dataset=data, eval_dataset=data)
    before = trainer.evaluate()["eval_loss"]
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before
