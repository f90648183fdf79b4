"""The manual's examples run: each page's `python` and `sh` blocks, in order, in a folder of their own."""

import re
import shlex
from pathlib import Path

import pytest

import bandstand
from bandstand.cli import main, parser
from bandstand.training.prepare import prepare

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("checkpoints/*/README.md"))]
RUN = [
    ROOT / "README.md",
    *(ROOT / f"docs/{name}.md" for name in ("library", "recordings", "speed", "training")),
    *PAGES[-2:],
]


def name(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page):
    return re.findall(r"```(\w*)\n(.*?)```", page.read_text("utf-8"), re.S)


@pytest.mark.parametrize("page", RUN, ids=name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("checkpoints").symlink_to(ROOT / "checkpoints")
    if page.name == "training.md":
        for song in ("a.mid", "b.mid"):
            bandstand.analyze(ROOT / "tests/fixtures/midi-cases/clean.mid").save(song)
        prepare([tmp_path], Path("data/lakh"), workers=1)
    examples = [(language, code) for language, code in blocks(page) if language in ("python", "sh")]
    assert examples
    names = {}
    for language, code in examples:
        if language == "python":
            exec(code, names)
            continue
        for words in map(shlex.split, code.splitlines()):
            assert words[:1] != ["bandstand"] or main(words[1:]) == 0


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    for _, code in blocks(page):
        for command in re.findall(r"^(?:\$ )?(?:python -m )?bandstand (.*)", code, re.M):
            assert parser().parse_args(shlex.split(command, comments=True)).run
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
