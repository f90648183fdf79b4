"""The page in a real browser, used as a songwriter would. Every test also fails on any console error."""

import io
import re
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import mido
import numpy as np
import pytest
import soundfile
import sounds
from playwright.sync_api import expect, sync_playwright

import bandstand
from tokenizer.song import NOTE

PATIENCE_MS = 90_000
CHART = "[Verse (4)] D A Bm G\n[Chorus (4): high] G A D D"
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Its microphone hears a hummed tune."""
    (hummed := tmp_path_factory.mktemp("microphone") / "hum.wav").write_bytes(sounds.saved(sounds.hum()[0]))
    microphone = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    microphone.append(f"--use-file-for-fake-audio-capture={hummed}%noloop")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=microphone)


@pytest.fixture(scope="module")
def context(browser):
    context = browser.new_context(viewport={"width": 1360, "height": 1000}, reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_MS)
    context.add_init_script(path=Path(__file__).with_name("ear.js"))
    return context


@pytest.fixture
def page(context, studio):
    page, faults = context.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    own = (studio.local_url, "blob:", "data:")
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    page.goto(studio.local_url)
    expect(page.locator("#compose .section")).to_have_count(4)
    yield page
    page.close()
    assert not faults


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def tab(page, name):
    page.get_by_role("tab", name=name).click()
    return page.get_by_role("tabpanel", name=name)


def part(page, name):
    return page.locator(f"#result [data-part={name}]")


def bar_under_playhead(page):
    return int(page.get_by_role("slider", name="Playhead").get_attribute("aria-valuenow"))


def finish(page, form, name):
    """Press a form's button, and wait for the last of its job's answer."""
    with page.expect_event("requestfinished", lambda request: request.url.endswith("/jobs")):
        button(form, name).click()
    expect(page.locator("#job")).to_be_hidden()


def type_chart(page, bpm=120):
    form = page.locator("#compose")
    button(form, "Surprise me").click()
    form.locator("textarea").fill(CHART)
    form.get_by_label("Tempo").fill(str(bpm))
    for role in ("Piano", "Bass"):
        form.get_by_role("checkbox", name=role, exact=True).check()
    return form


def open_file(page, path):
    form = tab(page, "Cover")
    form.locator("input[type=file]").set_input_files(path)
    expect(part(page, "title")).to_have_text(path.stem)
    return form


def download(page, name, folder):
    with page.expect_download() as event:
        tab(page, "Download").get_by_role("button", name=name).click()
    event.value.save_as(path := folder / event.value.suggested_filename)
    return path


def saved_song(page, folder):
    return bandstand.analyze(download(page, "MIDI", folder))


def drag(page, bars, tracks, of_bars=8):
    """From the first bar and track to the last, counted from 1, in a song that fits the roll."""
    for lane, bar, press in zip(tracks, bars, (page.mouse.down, page.mouse.up), strict=True):
        box = page.locator("#roll [data-part=lanes] canvas").nth(lane - 1).bounding_box()
        page.mouse.move(box["x"] + box["width"] * (bar - 0.5) / of_bars, box["y"] + 30, steps=3)
        press()


def test_one_click_plays_a_song_while_it_is_written_and_stop_keeps_its_bars(page, hold):
    assert not re.search("token|logit|checkpoint", page.locator("#studio").text_content(), re.IGNORECASE)
    button(page, "Play me a song").click()
    expect(page.locator("#job")).to_contain_text(f"{hold.bar} of 24 bars")
    expect(page.get_by_role("slider", name="Playhead")).not_to_have_attribute("aria-valuenow", "1")
    expect(button(page, "Pause")).to_be_visible()
    button(page, "Stop").click()
    expect(part(page, "facts")).to_contain_text(f"· {hold.bar} bars")
    expect(button(page.locator("#compose"), "Compose")).to_be_enabled()


def test_a_closed_tab_ends_its_job(page, hold):
    button(type_chart(page), "Compose").click()
    expect(page.locator("#job")).to_contain_text(f"{hold.bar} of 8 bars")
    page.close()
    hold.wait("stopped")


def test_the_table_and_the_chart_follow_each_other_and_mistakes_show_beside_their_field(page):
    form = type_chart(page)
    rows, text = form.locator(".section"), form.locator("textarea")
    expect(rows.get_by_label("Chords").last).to_have_value("G A D D")
    button(rows.last, "Move up").click()
    rows.last.get_by_label("Bass plays").check()
    button(form, "+ Add section").click()
    page.keyboard.type("Outro")
    expect(text).to_have_value("[Chorus (4): high] G A D D\n[Verse (4): bass] D A Bm G\n[Outro]")
    button(rows.first, "Remove").click()
    expect(text).to_have_value("[Verse (4): bass] D A Bm G\n[Outro]")

    rows.first.get_by_label("Chords").fill("D Hx7")
    button(form, "Compose").click()
    expect(form.locator("[data-field~=structure] .mistake")).to_contain_text("Hx7")
    expect(rows.first.get_by_label("Chords")).to_have_value("D Hx7")
    form.get_by_label("Tempo").fill("fast")
    form.get_by_label("Tempo").press("Enter")
    expect(form.locator("[data-field=bpm] .mistake")).to_contain_text("fast")


def test_takes_are_compared_adopted_extended_and_sent_on(page, tmp_path):
    form = type_chart(page)
    form.get_by_text("More", exact=True).click()
    form.get_by_label("Seed").fill("7")
    form.get_by_label("Takes").select_option("2")
    finish(page, form, "Compose")
    button(page, "Take 2").click()
    expect(part(page, "facts")).to_contain_text("8 bars · seed 8")
    expect(page.locator(".history li")).to_have_count(2)

    chosen = saved_song(page, tmp_path).to_dict()
    button(tab(page, "Chart"), "Edit in Compose").click()
    expect(form.get_by_label("Key")).to_have_value(chosen["key"])
    expect(form.get_by_label("Instrument for bass")).to_have_value(str(chosen["tracks"][1]["program"]))

    extend = tab(page, "Extend")
    extend.get_by_label("Sections to add").fill("[Chorus]")
    finish(page, extend, "Extend")
    expect(part(page, "facts")).to_contain_text("12 bars")
    button(tab(page, "Chart"), "Cover this song").click()
    expect(page.locator("#cover .track")).to_have_count(2)


def test_playing_is_heard_and_the_mixer_acts_on_it_and_on_the_download(page, tune, tmp_path):
    open_file(page, tune)
    button(page, "Loop").click()
    page.keyboard.press("Space")
    page.wait_for_function("ear.peak() > 0.05")
    expect(page.get_by_role("slider", name="Playhead")).not_to_have_attribute("aria-valuenow", "1")
    button(page, "Solo Bass").click()
    page.get_by_label("Volume of Bass").fill("0")
    page.wait_for_function("ear.peak() < 0.001")
    page.get_by_label("Volume of Bass").fill("1")
    page.wait_for_function("ear.peak() > 0.02")
    page.keyboard.press("Space")
    expect(button(page, "Play")).to_be_visible()

    path = download(page, "Mix, WAV", tmp_path)
    assert path.name == "My tune - C major - 120 bpm.wav"
    stems = zipfile.ZipFile(download(page, "Stems", tmp_path))
    mix, *parts = (soundfile.read(file)[0][:, 0] for file in (path, *map(stems.open, stems.namelist())))
    melody, keys, bass = np.corrcoef(mix, parts)[0, 1:]
    assert bass > 0.98 and max(melody, keys) < 0.3


def test_a_count_in_leads_to_a_loop_without_gaps(page, tune):
    open_file(page, tune)
    drag(page, (3, 3), (1, 3))
    for name in ("Loop", "Count-in", "Play"):
        button(page, name).click()
    page.wait_for_function("ear.barLines().length >= 5")
    clicks, lines = page.evaluate("[ear.clicks, ear.barLines()]")
    assert np.diff([*clicks, clicks[0] + 2]) == pytest.approx([0.5] * 4)
    assert np.diff([line for line in lines if line > clicks[-1]], prepend=clicks[0]) == pytest.approx(2, abs=1e-4)
    assert bar_under_playhead(page) in (3, 4)


def test_tempo_key_and_instrument_change_without_losing_the_take(page, tune, tmp_path):
    open_file(page, tune)
    part(page, "bpm").fill("90")
    part(page, "bpm").press("Enter")
    expect(part(page, "facts")).to_contain_text("90 bpm")
    part(page, "key").select_option(label="D major")
    expect(part(page, "facts")).to_contain_text("D major")
    page.get_by_label("Instrument of Melody").focus()
    with page.expect_response("**/change"):
        page.get_by_label("Instrument of Melody").select_option(label="Violin")
    expect(page.locator("#cover").get_by_label("Instrument").first).to_have_value("40")
    melody = saved_song(page, tmp_path).tracks[0]
    assert melody.program == 40
    assert np.array_equal(melody.notes["pitch"], bandstand.analyze(tune).tracks[0].notes["pitch"] + 2)


def test_an_upload_is_corrected_covered_and_compared_at_the_same_place(page, tune, tmp_path):
    (tmp_path / "words.mid").write_text("These are the lyrics.")
    tab(page, "Cover").locator("input[type=file]").set_input_files(tmp_path / "words.mid")
    expect(page.locator("[data-field=source] .mistake")).to_contain_text("MIDI")
    form = open_file(page, tune)
    keys = form.get_by_role("group", name="<b>../Keys</b>")
    expect(keys).to_contain_text("<b>../Keys</b>")
    expect(page.locator("#studio b")).to_have_count(0)

    keys.get_by_label("Role").select_option("guitar")
    form.get_by_role("group", name="Bass").get_by_label("Drop").check()
    form.locator("textarea").fill("[Hook (8)] C G Am Dm")
    form.get_by_text("Restyle").click()
    form.get_by_label("Sparser or busier").fill("2")
    finish(page, form, "Cover")
    page.wait_for_function("ear.peak() > 0.02")
    cover = saved_song(page, tmp_path)
    assert [track.role for track in cover.tracks] == ["melody", "guitar"]
    assert (cover.sections[0].name, cover.to_dict()["bars"][3]["chords"][0]) == ("Hook", "Dm")

    if button(page, "Pause").is_visible():
        button(page, "Pause").click()
    page.get_by_role("slider", name="Playhead").press("End")
    expect(page.get_by_role("slider", name="Playhead")).to_have_attribute("aria-valuenow", "8")
    button(page, "Original").click()
    expect(page.locator("#roll .strip")).to_have_count(3)
    assert bar_under_playhead(page) == 8
    button(form, "Use chart in Compose").click()
    expect(page.locator("#compose").get_by_label("Section name")).to_have_count(1)
    expect(page.locator("#compose").get_by_label("Section name")).to_have_value("Hook")


def test_dragged_bars_are_retaken_undone_redone_and_reopened(page, tune, tmp_path):
    def notes(song):
        return [track.notes.tolist() for track in song.tracks]

    open_file(page, tune)
    drag(page, (3, 4), (2, 3))
    retake = page.locator("#retake")
    expect(retake.get_by_label("Bars")).to_have_value("3-4")
    retake.get_by_label("New chords").fill("Dm Em")
    finish(page, retake, "Retake")
    expect(button(page, "Loop")).to_have_attribute("aria-pressed", "true")
    original, retaken = bandstand.analyze(tune), saved_song(page, tmp_path)
    assert notes(retaken)[0] == notes(original)[0] and notes(retaken)[2][:8] == notes(original)[2][:8]
    assert "Dm" in retaken.chart()

    button(page, "Undo").click()
    assert notes(saved_song(page, tmp_path)) == notes(original)
    page.keyboard.press("Control+Shift+Z")
    path = download(page, "MIDI", tmp_path)
    assert notes(bandstand.analyze(path)) == notes(retaken)
    open_file(page, path)
    expect(part(page, "chart")).to_have_text(retaken.chart())
    expect(part(page, "facts")).to_contain_text(f"seed {retaken.settings['seed']}")


def test_an_example_opens_and_a_file_changed_in_a_daw_gets_its_chart_back(page, tune, tmp_path):
    button(tab(page, "Cover"), "Sunday pop").click()
    expect(part(page, "facts")).to_contain_text("104 bpm")
    edited = mido.MidiFile(file=io.BytesIO(bandstand.analyze(tune, chart="[Hook (8)] C G Am Dm").to_bytes()))
    edited.tracks.pop()
    edited.save(tmp_path / "Edited.mid")
    form = open_file(page, tmp_path / "Edited.mid")
    expect(part(page, "notices")).to_contain_text("changed")
    expect(part(page, "chart")).not_to_contain_text("Dm")
    button(form, "Reapply saved chart").click()
    expect(part(page, "chart")).to_contain_text("Dm")


def test_a_band_is_arranged_around_an_upload_at_phone_width(page, tune):
    page.set_viewport_size({"width": 375, "height": 740})
    open_file(page, tune)
    finish(page, tab(page, "Arrange"), "Arrange")
    expect(page.locator("#roll .strip strong")).to_have_text(
        ["Melody", "<b>../Keys</b>", "Bass", "drums"], ignore_case=True
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_playing_forty_thousand_notes_moves_only_the_playhead(page, tune, tmp_path):
    song = bandstand.analyze(tune)
    notes = np.array([(60 * step, 50, 48 + step % 31, 80) for step in range(13_400)], NOTE)
    bars = tuple(replace(song.bars[0], tick=1920 * bar) for bar in range(420))
    tracks = tuple(replace(track, notes=notes) for track in song.tracks)
    replace(song, tracks=tracks, bars=bars, sections=(replace(song.sections[0], bars=420),)).save(tmp_path / "Big.mid")
    open_file(page, tmp_path / "Big.mid")
    button(page, "Zoom in").click()
    page.get_by_role("slider", name="Playhead").press("Home")
    button(page, "Play").click()
    page.wait_for_function("ear.peak() > 0.02")
    page.evaluate("window.painted = 0; CanvasRenderingContext2D.prototype.fillRect = () => painted++; null")
    page.wait_for_function(f"document.querySelector('[aria-label=Playhead]').ariaValueNow > {bar_under_playhead(page)}")
    assert page.evaluate("painted") < 1000
    button(page, "Zoom in").click()
    page.wait_for_function("painted > 100")
    assert page.evaluate("painted") < 5000  # only what is in view


def test_a_recording_is_transcribed_corrected_and_covered(page, tmp_path):
    (path := tmp_path / "Rehearsal.mp3").write_bytes(sounds.saved(sounds.band()[1], 48_000, "MP3"))
    form = tab(page, "Cover")
    form.locator("[type=file]").set_input_files(path)
    expect(form.locator(".track")).to_have_count(4)
    expect(page.locator("#result")).to_contain_text("heard in 4/4 at 112 bpm")
    form.get_by_text("Correct the beat").click()
    form.get_by_label("Tempo").fill("fast")
    button(form, "Listen again").click()
    expect(form.locator("[data-field=bpm]")).to_contain_text("is not a number")
    form.get_by_label("Tempo").fill("56")
    form.get_by_label("Tempo").press("Enter")
    expect(page.locator("#result")).to_contain_text("at 56 bpm")
    finish(page, form, "Cover")
    covered, heard = saved_song(page, tmp_path), bandstand.transcribe(path, bpm=56)
    same = [np.array_equal(new.notes, old.notes) for new, old in zip(covered.tracks, heard.tracks, strict=True)]
    assert covered.settings["job"] == "cover" and same == [True, False, False, False]


def test_a_slow_upload_does_not_displace_a_later_choice(page, tune):
    form, held = tab(page, "Cover"), []
    page.route("**/songs?*", lambda route: held.append(route))
    form.locator("[type=file]").set_input_files(tune)
    expect(form.get_by_text("Listening to it")).to_be_visible()
    button(form, "Garage rock").click()
    expect(page.locator("#result")).to_contain_text("Garage rock")
    with page.expect_request_finished(lambda request: request == held[0].request):
        held[0].continue_()
    finish(page, form, "Cover")
    expect(page.locator("#result")).to_contain_text("Garage rock")
    expect(form.get_by_text("Listening to it")).to_be_hidden()
    expect(form).not_to_contain_text("Keys</b>")


def test_a_tune_hummed_into_the_microphone_gets_a_band(page, tmp_path):
    form = tab(page, "Cover")
    form.get_by_label("Count in").select_option("130")
    button(form, "Hum or play a tune").click()
    expect(button(form, "Stop recording")).to_be_visible()
    expect(form).to_contain_text("Go ●")
    page.wait_for_timeout(9000)
    finish(page, form, "Stop recording")
    song = saved_song(page, tmp_path)
    assert [track.role for track in song.tracks if len(track.notes)] == ["melody", "piano", "bass", "drums"]
    assert song.bpm == pytest.approx(132, abs=4) and len(page.evaluate("ear.clicks")) == 4
    assert set(song.tracks[0].notes["pitch"]) == {pitch for pitch, _ in sounds.TUNE}
