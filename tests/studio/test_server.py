"""A server that many visitors share: its endpoints, its limits, and what it keeps apart."""

import io
import json
import time
import zipfile
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import httpx
import numpy as np
import pytest
import soundfile
import sounds
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError

import bandstand
from bandstand.ui import launch
from bandstand.ui.settings import Settings
from bandstand.ui.shelf import Shelf
from tokenizer.limits import MAX_FILE_BYTES, MAX_RECORDING_BYTES

CASES = Path(__file__).parents[1] / "fixtures/midi-cases"
SMALL = {"job": "compose", "structure": "[Verse (8)] C G Am F", "tracks": ["piano", "bass"], "bpm": 120, "seed": 1}


@pytest.fixture(scope="module")
def client(studio, tmp_path_factory):
    client = Client(
        studio.local_url, verbose=False, download_files=tmp_path_factory.mktemp("got"), analytics_enabled=False
    )
    yield client
    client.close()


@contextmanager
def started(http, **changes):
    with http.stream("POST", "studio/jobs", json=SMALL | changes) as response:
        yield map(json.loads, response.iter_lines())


def last_song(messages):
    return [message["song"] for message in messages if "song" in message][-1]


def refusal_of(response):
    answer = json.loads(response.text.splitlines()[-1])
    return answer.get("refusal", answer)


def upload(http, path):
    return http.post("studio/songs", content=path.read_bytes()).json()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_it_listens_on_loopback_without_analytics_and_lists_three_endpoints(studio, http):
    assert studio.server.config.host == "127.0.0.1"
    assert http.get("config").json()["analytics_enabled"] is False
    listed = http.get("gradio_api/info").json()
    assert sorted(listed["named_endpoints"]) == ["/analyze", "/compose", "/cover"]
    assert not listed["unnamed_endpoints"]


def test_the_page_works_under_a_root_path_whether_or_not_the_proxy_strips_it(monkeypatch):
    monkeypatch.setenv("GRADIO_ROOT_PATH", "/band")
    page = launch(prevent_thread_lock=True, quiet=True)
    try:
        for path in ("studio/choices", "band/studio/choices", "studio/static/main.js"):
            assert httpx.get(page.local_url + path, timeout=120, trust_env=False).status_code == 200
    finally:
        page.close(verbose=False)


def test_compose_takes_plain_arguments_and_repeats_for_a_seed(client):
    arguments = {"structure": "verse 4", "chords": "D A Bm G", "bpm": 97, "tracks": "piano, bass", "seed": 3}
    midi, audio, plan = client.predict(**arguments, api_name="/compose")
    song = bandstand.analyze(midi)
    assert [bar["chords"][0] for bar in plan["bars"]] == ["D", "A", "Bm", "G"]
    assert ([track.role for track in song.tracks], round(song.bpm), plan["seed"]) == (["piano", "bass"], 97, 3)
    assert soundfile.read(audio)[0].std() > 0.01
    again, no_audio, _ = client.predict(**arguments, audio=False, api_name="/compose")
    assert Path(again).read_bytes() == Path(midi).read_bytes() and no_audio is None


def test_cover_and_analyze_take_a_file(client, tune):
    plan = client.predict(handle_file(tune), api_name="/analyze")
    assert (plan["key"], len(plan["bars"]), plan["tracks"][0]["role"]) == ("C major", 8, "melody")
    midi, _, _ = client.predict(handle_file(tune), seed=1, audio=False, api_name="/cover")
    assert np.array_equal(bandstand.analyze(midi).tracks[0].notes, bandstand.analyze(tune).tracks[0].notes)


def test_an_endpoint_names_a_mistake(client, tmp_path):
    with pytest.raises(AppError, match="Hx7"):
        client.predict("verse 4", "C Hx7", api_name="/compose")
    (tmp_path / "words.mid").write_text("These are the lyrics.")
    with pytest.raises(AppError, match="MIDI"):
        client.predict(handle_file(tmp_path / "words.mid"), api_name="/analyze")


def test_the_endpoints_files_expire(client, studio, tune):
    client.predict(handle_file(tune), seed=2, audio=False, api_name="/cover")
    folder = Path(studio.app.uploaded_file_dir)
    assert list(folder.rglob("*.mid")) and list(folder.rglob("*.MID"))
    until(lambda: not [path for path in folder.rglob("*") if path.is_file()])


def test_a_caller_who_cancels_ends_the_job(client, hold):
    job = client.submit("verse 8", tracks="bass", api_name="/compose")
    hold.wait("reached")
    until(job.outputs)  # the client now knows which job is its own
    job.cancel()
    hold.wait("stopped")


def test_a_closed_connection_ends_its_job(http, hold):
    with started(http) as messages:
        next(messages)
        hold.wait("reached")
    hold.wait("stopped")


def test_stop_keeps_the_finished_bars_and_ends_nobody_elses_job(http, hold):
    with started(http) as mine:
        my_id = next(mine)["job"]
        hold.wait("reached")
        with started(http) as theirs:
            assert next(theirs)["job"] != my_id and next(theirs)["status"]["ahead"] == 1
            http.post(f"studio/jobs/{my_id}/stop")
            stopped, whole = last_song(mine), last_song(theirs)
    assert (stopped["bars"], stopped["bars_to_come"], whole["bars"]) == (hold.bar, 0, 8)


def test_stopping_a_waiting_job_or_an_unknown_one_leaves_the_running_one_alone(http, hold):
    with started(http) as running:
        next(running)
        hold.wait("reached")
        with started(http) as waiting:
            http.post(f"studio/jobs/{next(waiting)['job']}/stop")
            http.post("studio/jobs/0/stop")
            assert not [message for message in waiting if "song" in message]
        hold.released.set()
        assert last_song(running)["bars"] == 8


def test_the_queue_is_bounded(http, hold):
    with ExitStack() as visitors:
        streams = [visitors.enter_context(started(http))]
        hold.wait("reached")
        streams += [visitors.enter_context(started(http)) for _ in range(3)]
        assert all("job" in next(stream) for stream in streams)
        assert "full" in refusal_of(http.post("studio/jobs", json=SMALL))["message"]


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"structure": "[Verse] C Hx7"}, "structure"),
        ({"bpm": "fast"}, "bpm"),
        ({"bpm": "nan"}, "bpm"),
        ({"seed": "1.5"}, "seed"),
        ({"takes": 5}, "takes"),
        ({"genre": "polka-step"}, "genre"),
        ({"model": "my-folder"}, "model"),
        ({"max_cells": 10**9}, "max_cells"),
    ],
)
def test_a_mistake_names_its_field_and_visitors_cannot_set_the_servers_arguments(http, changes, field):
    assert refusal_of(http.post("studio/jobs", json=SMALL | changes))["field"] == field


@pytest.mark.parametrize("changes", [{"structure": "verse 32 x10"}, {"structure": "verse 32 x3", "takes": 4}])
def test_work_past_the_cap_is_refused_before_any_is_done(http, changes):
    with started(http, **changes) as messages:
        *before, last = messages
    assert "refusal" in last and not [message for message in before if "song" in message]


def test_a_fault_of_ours_tells_the_visitor_nothing_about_the_server(http, monkeypatch):
    def broken(**_):
        raise OSError("/srv/private/path")

    monkeypatch.setattr(bandstand, "compose", broken)
    response = http.post("studio/jobs", json=SMALL)
    assert "went wrong" in refusal_of(response)["message"] and "private" not in response.text


def test_uploads_are_capped(http):
    assert "10 MB" in http.post("studio/songs", content=bytes(MAX_FILE_BYTES + 1)).json()["message"]
    assert http.post("studio/songs", content=bytes(MAX_RECORDING_BYTES + 2)).status_code == 413
    assert http.post("gradio_api/upload", files={"files": ("a.wav", bytes(MAX_RECORDING_BYTES + 1))}).status_code == 413


def test_every_way_of_saving_a_song_uploads_alike_and_the_rest_are_refused(http):
    clean = upload(http, CASES / "clean.mid")
    for path in (CASES / "same").iterdir():
        song = upload(http, path)
        assert (song["bars"], [chord for _, chord in song["chords"]]) == (8, [chord for _, chord in clean["chords"]]), (
            path
        )
    for path in (CASES / "refuse").iterdir():
        assert upload(http, path)["field"] == "source", path


def test_a_song_is_reached_only_by_its_own_id_never_by_a_path(http, tune):
    first, second = upload(http, tune)["id"], upload(http, tune)["id"]
    assert first != second and len(first) >= 22
    assert http.get("studio/songs").status_code == 405
    assert "no longer" in http.get(f"studio/songs/{first[:-1]}/bars/0").json()["message"]
    assert "no longer" in refusal_of(http.post("studio/jobs", json={"job": "cover", "song": str(tune)}))["message"]


def test_other_files_on_the_server_are_not_served(http, tune):
    assert http.get("studio/static/main.js").status_code == 200
    assert http.get("studio/static/%2E%2E/routes.py").status_code == 404
    assert http.get(f"gradio_api/file={tune}").status_code == 403


def test_stems_are_equally_long_and_names_stay_plain_text(http, tune):
    song = upload(http, tune)
    response = http.post(f"studio/songs/{song['id']}/download", json={"kind": "zip", "title": '../"Noël"\r\n<i>'})
    assert unquote(response.headers["content-disposition"]).endswith("''Noël i - C major - 120 bpm.zip")
    stems = zipfile.ZipFile(io.BytesIO(response.content))
    assert stems.namelist() == [f"{name} - C major - 120 bpm.flac" for name in ("01 Melody", "02 b Keys b", "03 Bass")]
    assert {soundfile.info(stems.open(name)).duration for name in stems.namelist()} == {18}


def test_audio_past_the_cap_is_refused_but_its_midi_is_not(http, tune):
    song = bandstand.analyze(tune)
    vast = replace(song, tempos=((0, 16_000_000),), tracks=song.tracks * 40)  # 120 stems of over eight minutes
    address = f"studio/songs/{http.post('studio/songs', content=vast.to_bytes()).json()['id']}/download"
    assert "minutes" in http.post(address, json={"kind": "zip"}).json()["message"]
    assert http.post(address, json={"kind": "mid"}).content.startswith(b"MThd")


def test_songs_expire_from_their_last_use_and_the_shelf_has_a_size(tune):
    song, now = bandstand.analyze(tune), [0]
    size = Shelf(1, 1).put(song)[1].size
    shelf = Shelf(10, 2 * size, lambda: now[0])
    used, unused = shelf.put(song)[0], shelf.put(song)[0]
    now[0] = 8
    shelf.get(used)
    shelf.put(song)
    with pytest.raises(bandstand.BandstandError):
        shelf.get(unused)
    now[0] = 16
    assert shelf.get(used).song is song
    now[0] = 27
    with pytest.raises(bandstand.BandstandError):
        shelf.get(used)


def test_the_table_of_sections_holds_what_was_typed(http):
    chart = "[Verse: piano; low] I V vi IV\n[Hook (8): as bridge]\n| C | G | x2\n| F |\n[Verse +2 x2]"
    rows = http.post("studio/sections", json={"structure": chart, "key": "D"}).json()["sections"]
    assert [list(row.values()) for row in rows] == [
        ["Verse", None, "I V vi IV", ["piano"], "low", []],
        ["Hook", 8, "| C | G | C | G | F |", None, None, ["as bridge"]],
        ["Verse +2 x2", None, "", None, None, []],
    ]


def test_the_environment_sets_the_models_and_the_cap(monkeypatch):
    monkeypatch.setenv("BANDSTAND_SYMPAC", "my-style")
    monkeypatch.setenv("BANDSTAND_MAX_CELLS", "500")
    assert Settings.from_environment() == Settings(sympac="my-style", max_cells=500)
    monkeypatch.setenv("BANDSTAND_MAX_CELLS", "lots")
    with pytest.raises(bandstand.BandstandError, match="BANDSTAND_MAX_CELLS"):
        Settings.from_environment()


def test_a_recording_may_be_larger_than_any_other_request(http, client, tmp_path):
    (path := tmp_path / "band.wav").write_bytes(sounds.saved(np.tile(sounds.band()[1], 2), 48_000, subtype="FLOAT"))
    assert path.stat().st_size > MAX_FILE_BYTES
    assert len(http.post("studio/songs", content=path.read_bytes()).json()["tracks"]) == 4
    assert client.predict(handle_file(path), api_name="/analyze")["key"] == "C major"
    assert http.post("studio/sections", content=path.read_bytes()).status_code == 413
