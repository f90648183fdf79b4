"""The room and the limiter. The page is sent both, so that it sounds as the saved mix does."""

from functools import cache

import numpy as np

from bandstand.sound.phrase import RATE

ROOM_SECONDS = 1.4  # to fall by 60 dB
ROOM_LEVEL = 0.2
ROLE_SENDS = {"melody": 1.0, "piano": 0.8, "guitar": 0.8, "bass": 0.1, "strings": 1.3, "drums": 0.45}
KNEE, CEILING = 0.7, 0.95  # lossy encoders overshoot a little
FADE_FRAMES = 512


@cache
def room() -> np.ndarray:
    """An impulse response, (frames, 2): decaying noise without rumble or hiss, after a short gap."""
    frames = round(ROOM_SECONDS * RATE)
    hertz = np.fft.rfftfreq(frames, 1 / RATE)[:, None]
    colour = hertz**2 / (hertz**2 + 180**2) / np.sqrt(1 + (hertz / 3500) ** 4)
    noise = np.fft.rfft(np.random.default_rng(0).standard_normal((frames, 2)), axis=0, norm="ortho")
    envelope = 10 ** (-3 * np.arange(frames)[:, None] / frames)
    envelope[: RATE // 50] = 0
    response = np.fft.irfft(noise * colour, frames, axis=0, norm="ortho") * envelope
    return (ROOM_LEVEL * response / np.linalg.norm(envelope)).astype(np.float32)


def limit(samples: np.ndarray) -> np.ndarray:
    """Samples under the knee are untouched; those above bend towards the ceiling and never pass it."""
    loud = np.abs(samples) > KNEE
    over = (np.abs(samples[loud]) - KNEE) / (CEILING - KNEE)
    limited = samples.copy()
    limited[loud] = np.sign(samples[loud]) * (KNEE + (CEILING - KNEE) * np.tanh(over))
    return limited


def fade_out(samples: np.ndarray) -> np.ndarray:
    """Bring the last few milliseconds to zero, in place, so that a cut makes no click."""
    end = samples[-FADE_FRAMES:]
    end *= np.linspace(1, 0, len(end), dtype=np.float32)[:, None]
    return samples
