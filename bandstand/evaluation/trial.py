"""One run of the evaluation: its real songs, its models, its sample sizes and the songs composed so far."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from bandstand.evaluation.real import FIVE_TRACKS, RealSongs
from bandstand.jobs.compose import compose
from tokenizer.song import Song

_REAL_SONGS, _QUICK_REAL_SONGS = 130, 24
# Each starts where the melody does, as the real excerpts do, and has a verse and a chorus.
_FORMS_OF_32_BARS = (
    "verse 8, chorus 8, verse 8, chorus 8",
    "verse 16, chorus 8, bridge 8",
    "verse 8, verse 8, chorus 8, inst 8",
    "verse 8, pre-chorus 8, chorus 8, verse 8",
)


@dataclass(frozen=True, eq=False)
class Trial:
    """`sympac` and `bandcondinet` are as a job's `model`. `options` go to every job; `on_song` follows each."""

    data: Path
    quick: bool = False
    samples: int | None = None
    sympac: Any = None
    bandcondinet: Any = None
    prepared: Path | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    on_song: Callable[[], object] = lambda: None
    _composed: dict[str, Song] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def real(self) -> RealSongs:
        return RealSongs.of(self.data, "validation" if self.quick else "test")

    @property
    def real_count(self) -> int:
        return _QUICK_REAL_SONGS if self.quick else _REAL_SONGS

    def count(self, full: int, quick: int) -> int:
        """How many songs to write for one figure."""
        return self.samples if self.samples is not None else quick if self.quick else full

    def play(self, job: Callable[..., Song], *arguments: Any, **keywords: Any) -> Song:
        """Run a job with this trial's model for it."""
        model = self.bandcondinet if job.__name__ == "cover" else self.sympac
        song = job(*arguments, **keywords, **self.options, model=model)
        self.on_song()
        return song

    def compose(self, seed: int, structure: str | None = None, **keywords: Any) -> Song:
        """With the five tracks unless `tracks` is given. The same request is composed only once."""
        keywords = {"tracks": FIVE_TRACKS, **keywords, "seed": seed, "structure": structure}
        request = repr(sorted(keywords.items()))
        if request not in self._composed:
            self._composed[request] = self.play(compose, **keywords)
        return self._composed[request]

    def short_songs(self) -> list[Song]:
        """Five-track songs of 32 bars, with all but the form left open."""
        forms = _FORMS_OF_32_BARS
        return [self.compose(seed, forms[seed % len(forms)]) for seed in range(self.count(64, 8))]

    def short_excerpts(self) -> list[Song]:
        """The real counterparts of `short_songs`."""
        return self.real.excerpts(self.real_count, 32, FIVE_TRACKS)
