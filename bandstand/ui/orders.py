"""What the page may ask for. Only types are checked here: the library reads the music and names its mistakes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

import bandstand
from bandstand.song import Song
from bandstand.ui.settings import Settings
from tokenizer.errors import BandstandError
from tokenizer.typed import quoted

MOST_TAKES = 4
Tracks = list[int | str] | str


class Form(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, values: Any) -> Any:
        """A field left empty is left open."""
        if not isinstance(values, dict):
            return values
        return {name: value for name, value in values.items() if value is not None and str(value).strip()}


class Order(Form):
    """A job's name and arguments, as in the library. `song` is the id of its source."""

    job: str
    seed: int | None = None
    temperature: float = 1.0
    takes: int = Field(default=1, ge=1, le=MOST_TAKES)
    chords: str | None = None

    def arguments(self) -> dict[str, Any]:
        return self.model_dump(exclude={"job", "song"}, exclude_none=True)

    def run(self, source: Song | None, settings: Settings, progress: Callable[[Any], None]) -> list[Song]:
        model = settings.bandcondinet if self.job == "cover" else settings.sympac
        sources = [source] if source else []
        shared = {"model": model, "max_cells": settings.max_cells, "progress": progress}
        return getattr(bandstand, self.job)(*sources, **self.arguments(), **shared)


class Compose(Order):
    job: Literal["compose"] = "compose"
    structure: str | None = None
    genre: str | None = None
    bpm: float | None = None
    key: str | None = None
    meter: str | None = None
    feel: str | None = None
    tracks: list[str] | str | None = None
    instruments: dict[str, int | str] | None = None
    repeats: str | None = None

    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in super().arguments().items() if value not in ([], {})}


class Steering(Form):
    tracks: Tracks | None = None
    bars: str | None = None
    busier: float = 0
    higher: float = 0
    longer: float = 0
    louder: float = 0


class Cover(Order):
    job: Literal["cover"] = "cover"
    song: str = ""
    keep: Tracks | None = None
    drop: Tracks | None = None
    closeness: float | None = None
    instruments: dict[int, int | str] | None = None
    restyle: list[Steering] = Field(default=[], max_length=64)

    def arguments(self) -> dict[str, Any]:
        return super().arguments() | {"restyle": [bandstand.Restyle(**dict(row)) for row in self.restyle]}


class Retake(Order):
    job: Literal["retake"]
    song: str
    bars: str = ""
    tracks: Tracks | None = Field(default=None, min_length=1)


class Extend(Order):
    job: Literal["extend"]
    song: str
    structure: str


class Arrange(Order):
    job: Literal["arrange"]
    song: str
    tracks: list[str] = Field(min_length=1)
    genre: str | None = None
    instruments: dict[str, int | str] | None = None


AnyOrder = Annotated[Compose | Cover | Retake | Extend | Arrange, Field(discriminator="job")]


class Change(Form):
    """What can be changed while the take is kept."""

    bpm: float | None = None
    semitones: int = 0
    instruments: dict[int, int] = Field(default={}, max_length=128)
    roles: dict[int, str] = Field(default={}, max_length=128)
    chart: str | None = None

    def applied_to(self, song: Song) -> Song:
        song = bandstand.analyze(song, roles=dict(self.roles.items()), chart=self.chart)
        for track, program in self.instruments.items():
            song = song.with_instrument(track, program)
        song = song.transposed(self.semitones) if self.semitones else song
        return song if self.bpm is None else song.at_tempo(self.bpm)


class Corrections(Form):
    """To a recording's bars."""

    bpm: float | None = None
    meter: str | None = None
    downbeat: float | None = None


class Chart(Form):
    structure: str = ""
    key: str | None = None
    meter: str = "4/4"


class Download(Form):
    kind: Literal["mid", "wav", "mp3", "zip"]
    title: str = ""
    volumes: list[Annotated[float, Field(ge=0, le=4)]] | None = None


def refusal(error: ValidationError | Any) -> BandstandError:
    """The first of pydantic's complaints, in a musician's words."""
    problem = error.errors()[0]
    names = [part for part in problem["loc"] if part not in ("body", "compose", "cover", "retake", "extend", "arrange")]
    field, kind = str(names[0]) if names else None, problem["type"]
    if kind in ("missing", "too_short"):
        return BandstandError("Choose at least one track." if field == "tracks" else "This cannot be empty.", field)
    if kind.startswith(("int_", "float_", "finite_")):
        whole = "whole " if kind.startswith("int_") else ""
        return BandstandError(f"{quoted(problem['input'])} is not a {whole}number.", field)
    return BandstandError(f"{field or 'The request'}: {problem['msg'].lower()}.", field)
