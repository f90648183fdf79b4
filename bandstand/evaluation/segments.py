"""SymPAC's structure detector: Foote's novelty for boundaries, and 2D-Fourier magnitudes for labels.

It shares nothing with the section finder that labels the training songs. Features are (beats, pitches).
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from scipy.cluster.vq import kmeans, vq
from scipy.ndimage import gaussian_filter1d, median_filter, uniform_filter1d
from scipy.signal import find_peaks
from scipy.spatial.distance import pdist, squareform

_SMOOTHING_BEATS = 12
_KERNEL_BEATS = 64
_PEAK_BEATS = 4
_CLUSTERS = 4


def find_boundaries(features: np.ndarray) -> np.ndarray:
    """The beats at which segments begin, and the closing one."""
    smooth = uniform_filter1d(features, _SMOOTHING_BEATS, axis=0)
    distances = squareform(pdist(smooth))
    half = _KERNEL_BEATS // 2
    offsets = np.arange(-half, half) + 0.5
    taper = np.sign(offsets) * np.exp(-0.5 * (3 * offsets / half) ** 2)  # its outer product is the checkerboard
    similarity = np.pad(-distances, half, mode="symmetric")
    windows = (similarity[beat : beat + 2 * half, beat : beat + 2 * half] for beat in range(len(features)))
    novelty = gaussian_filter1d(np.array([taper @ window @ taper for window in windows]), _PEAK_BEATS)
    peaks, _ = find_peaks(novelty, height=median_filter(novelty, _KERNEL_BEATS) + novelty.mean() / 20)
    return np.array([0, *peaks, len(features)])


def label_segments(features: np.ndarray, boundaries: np.ndarray) -> list[int]:
    """A cluster for each segment. Magnitudes ignore where in a segment, and in which key, a pattern lies."""
    longest = int(np.diff(boundaries).max())
    spectra = (np.fft.rfft2(features[start:stop], (longest, features.shape[1])) for start, stop in pairwise(boundaries))
    magnitudes = np.log1p(np.abs([spectrum.ravel() for spectrum in spectra]))
    # The same distances in as many dimensions as there are segments, which makes many restarts cheap.
    points = np.transpose(np.linalg.qr(magnitudes.T, mode="r")).round(6)
    centres, _ = kmeans(points, min(_CLUSTERS, len(points)), iter=50, seed=0)
    return vq(points, centres)[0].tolist()
