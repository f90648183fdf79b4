"""The commands, with the bundled weights."""

import json
import shlex
import shutil
import subprocess
import sys
from itertools import islice
from pathlib import Path

import pytest
import soundfile
import symusic

import bandstand
from bandstand.cli import main
from bandstand.corpus import midi_files

CASES = Path(__file__).parent / "fixtures" / "midi-cases"
CLEAN = CASES / "clean.mid"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(CLEAN, "in.mid")


def test_compose_writes_the_bars_tracks_tempo_and_key_that_were_asked_for(capsys):
    command = 'compose --structure "verse 8, chorus 8" --chords "D A Bm G" --tracks melody,bass,drums --bpm 97 --seed 3'
    assert main(shlex.split(f"{command} -o a.mid --audio a.wav")) == 0
    score = symusic.Score("a.mid")
    assert [track.name for track in score.tracks] == ["melody", "bass", "drums"]
    assert 15 < score.end() / (4 * score.ticks_per_quarter) <= 16
    assert [round(tempo.qpm, 2) for tempo in score.tempos] == [97] and score.key_signatures[0].key == 2
    assert [marker.text for marker in score.markers] == ["Verse", "Chorus"]
    sound, rate = soundfile.read("a.wav")
    assert len(sound) / rate >= 64 * 60 / 97 and 0.05 < abs(sound).max() < 1
    assert "| D | A | Bm | G |" in capsys.readouterr().out


def test_a_chart_is_read_from_a_file_as_windows_saves_it():
    Path("chart.txt").write_bytes("\ufeff[Verse]\r\n| B♭ | F |\r\n".encode())
    assert main(shlex.split("compose --structure chart.txt --tracks bass --takes 2 --seed 1 -o a.mid")) == 0
    assert [bandstand.analyze(f"a-{take}.mid").to_dict()["bars"][0]["chords"][0] for take in (1, 2)] == ["Bb", "Bb"]


@pytest.mark.parametrize(
    "command, tracks, bars",
    [
        ("cover in.mid --keep= --drop piano --restyle tracks=bass,drums,bars=1-4,busier=1", 3, 8),
        ("retake in.mid --bars 5-6 --tracks bass", 4, 8),
        ("arrange in.mid --tracks strings --instruments strings=cello", 5, 8),
        ("extend in.mid --structure outro*2", 4, 10),
    ],
)
def test_each_job_has_a_command(command, tracks, bars):
    assert main([*command.split(), "--seed=1", "-o", "out.mid"]) == 0
    song = bandstand.analyze("out.mid")
    assert (len(song.tracks), len(song.bars), song.settings["job"]) == (tracks, bars, command.split()[0])


@pytest.mark.parametrize("path", [CLEAN, *sorted((CASES / "same").iterdir())], ids=lambda path: path.name)
def test_analyze_hears_the_same_song_however_it_was_saved(path, capsys):
    assert main(["analyze", str(path), "--json"]) == 0
    heard = json.loads(capsys.readouterr().out)
    assert [bar["chords"] for bar in heard["bars"]] == [[chord] * 4 for chord in ["C", "G", "Am", "F"] * 2]
    assert sorted(track["role"] for track in heard["tracks"]) == ["bass", "drums", "melody", "piano"]


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["compose", "--chords", "C G Amm7 F", "-o", "a.mid"], "Amm7"),
        (["compose", "--genre", "rok", "-o", "a.mid"], "rock"),
        (["compose", "-o", "a.pdf"], ".mid"),
        (["compose", "-o", "missing/a.mid"], "no folder"),
        (["cover", "in.mid", "-o", "./in.mid"], "overwritten"),
        (["cover", "absent.mid", "-o", "a.mid"], "no file"),
        *((["cover", str(path), "-o", "a.mid"], "bandstand: ") for path in sorted((CASES / "refuse").iterdir())),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(arguments, words, capsys):
    assert main(arguments) == 1
    message = capsys.readouterr().err
    assert words in message and message.count("\n") == 1
    assert [path.name for path in Path().iterdir()] == ["in.mid"] and Path("in.mid").read_bytes() == CLEAN.read_bytes()


def test_analysis_needs_no_torch_and_importing_bandstand_registers_the_models():
    code = (
        "import sys, bandstand; bandstand.analyze('in.mid').chart(); assert 'torch' not in sys.modules\n"
        "from transformers import AutoModel; from bandstand.models import bundled\n"
        "print(*(type(AutoModel.from_pretrained(bundled(kind))).__name__ for kind in ('sympac', 'bandcondinet')))"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout.split() == ["SymPAC", "BandCondiNet"], result.stderr


def test_whole_real_songs_are_covered_within_their_frames(shared):
    for _, data in islice(midi_files(shared / "data/lakh-validation.tar.xz"), 2):
        song = bandstand.analyze(data)
        cover = bandstand.analyze(bandstand.cover(song, seed=0).to_bytes())
        assert cover.to_dict() == song.to_dict() and cover.tempos == song.tempos


def test_a_reader_that_leaves_early_loses_no_take_and_sees_no_traceback(tmp_path):
    command = [
        sys.executable,
        "-u",
        "-m",
        "bandstand",
        "retake",
        CLEAN,
        "--bars=1",
        "--takes=2",
        "-o",
        tmp_path / "a.mid",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"BrokenPipe" not in process.stderr.read()
    assert len(list(tmp_path.glob("a-*.mid"))) == 2
