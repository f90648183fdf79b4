"""Turn a phrase into dry stereo samples: by FluidSynth, or by midirenderer where that library is missing."""

from __future__ import annotations

import ctypes
import io
import os
import sys
import threading
from collections.abc import Hashable
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np

from bandstand.sound.phrase import CONTROL_CHANGE, NOTE_ON, RATE, RELEASE_SECONDS, Event, Phrase
from tokenizer.errors import BandstandError
from tokenizer.files import package_file

FONT_FOLDERS = ("/usr/share/sounds/sf2", "/usr/share/soundfonts", f"{sys.prefix}/share/soundfonts")
DRUM_BANK = 128
NO_CHANNEL = 255  # how FluidSynth marks an unused voice: a controller sent there reads uninitialised memory
RELEASE_FRAMES = round(RELEASE_SECONDS * RATE)
BLOCK = 64  # FluidSynth hears events only between blocks of this many frames


class Synth(Hashable, Protocol):
    def play(self, phrase: Phrase) -> np.ndarray:
        """Float samples, (frames, 2), from the phrase's bar line until it has died away."""


def small_font() -> Path:
    """TimGM6mb, which pretty_midi ships. Found without importing that package, which is slow."""
    return package_file("pretty_midi", "TimGM6mb.sf2")


def best_font() -> Path:
    if chosen := os.environ.get("BANDSTAND_SOUNDFONT"):
        return Path(chosen)
    installed = (Path(folder, "FluidR3_GM.sf2") for folder in FONT_FOLDERS)
    return next((font for font in installed if font.is_file()), None) or small_font()


@cache
def default_synth() -> Synth:
    """One for the process, since a font's samples are large. Threads take turns, a phrase at a time."""
    return synth_for(best_font())


def synth_for(font: Path) -> Synth:
    """Without FluidSynth, the small font plays instead."""
    try:
        return FluidSynth(font)
    except ImportError:
        return PipSynth(small_font())


class FluidSynth:
    """Each instrument keeps a channel of its own, so that its samples are read once, when first played."""

    def __init__(self, font: Path) -> None:
        import fluidsynth

        settings = {"reverb.active": 0, "chorus.active": 0, "dynamic-sample-loading": 1, "lock-memory": 0}
        self._synth = fluidsynth.Synth(0.5, RATE, 256, **{f"synth.{name}": on for name, on in settings.items()})
        self._font = self._synth.sfload(str(font))
        if self._font < 0:
            raise BandstandError(f"{font.name} is not a SoundFont that can be read.")
        # pyfluidsynth wraps only the 16-bit writer, which dithers and clips.
        pointer, number = ctypes.c_void_p, ctypes.c_int
        types = (pointer, number, pointer, number, number, pointer, number, number)
        arguments = [(f"argument{index}", kind, 1) for index, kind in enumerate(types)]
        self._write_float = fluidsynth.cfunc("fluid_synth_write_float", number, *arguments)
        self._channels: set[int] = set()
        self._turn = threading.Lock()

    def play(self, phrase: Phrase) -> np.ndarray:
        samples = np.zeros(((phrase.events[-1].frame + RELEASE_FRAMES) // BLOCK * BLOCK, 2), np.float32)
        with self._turn:
            channel, done = self._channel(phrase), 0
            for event in phrase.events:
                done += self._fill(samples[done : event.frame // BLOCK * BLOCK])
                self._send(channel, event)
            while done < len(samples) and self._synth.get_active_voice_count():
                done += self._fill(samples[done : done + 64 * BLOCK])
            self._synth.all_sounds_off(channel)
            self._fill(np.zeros((2 * BLOCK, 2), np.float32))  # frees the voices before the next phrase
        return samples[:done]

    def _channel(self, phrase: Phrase) -> int:
        bank = DRUM_BANK if phrase.is_drum else 0
        wanted = 0 if bank + phrase.program == NO_CHANNEL else phrase.program
        channel = bank + wanted
        if channel not in self._channels:
            program = wanted if self._synth.sfpreset_name(self._font, bank, wanted) else 0
            self._synth.program_select(channel, self._font, bank, program)
            self._channels.add(channel)
        return channel

    def _send(self, channel: int, event: Event) -> None:
        if event.status == NOTE_ON:
            self._synth.noteon(channel, event.first, event.second)
        elif event.status == CONTROL_CHANGE:
            self._synth.cc(channel, event.first, event.second)
        else:
            self._synth.pitch_bend(channel, (event.second << 7 | event.first) - 8192)

    def _fill(self, samples: np.ndarray) -> int:
        if len(samples):
            self._write_float(self._synth.synth, len(samples), samples.ctypes.data, 0, 2, samples.ctypes.data, 1, 2)
        return len(samples)


class PipSynth:
    """midirenderer plays whole MIDI files, so each phrase becomes one."""

    def __init__(self, font: Path) -> None:
        self._font = font.read_bytes()

    def play(self, phrase: Phrase) -> np.ndarray:
        import midirenderer
        import mido
        import soundfile

        channel = 9 if phrase.is_drum else 0
        track = mido.MidiTrack([mido.Message("program_change", channel=channel, program=phrase.program)])
        dry = Event(0, CONTROL_CHANGE, 91, 0)
        now = 0
        for event in (dry, *phrase.events, dry._replace(frame=phrase.events[-1].frame + RELEASE_FRAMES)):
            track.append(
                mido.Message.from_bytes([event.status | channel, event.first, event.second], event.frame - now)
            )
            now = event.frame
        midi = io.BytesIO()
        mido.MidiFile(ticks_per_beat=RATE // 2, tracks=[track]).save(file=midi)  # at 120 bpm, a tick is a frame
        return soundfile.read(io.BytesIO(midirenderer.render_wave_from(self._font, midi.getvalue())), dtype="float32")[
            0
        ]
