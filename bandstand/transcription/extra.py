"""What the audio extra brings, and the message for where it is missing."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

from tokenizer.errors import BandstandError
from tokenizer.files import package_file

# basic-pitch is wanted only for its weights. Its own dependencies include TensorFlow, so no extra can name it.
BASIC_PITCH = "basic-pitch==0.4.0"
_WEIGHTS = "saved_models/icassp_2022/nmp.onnx"


def check_installed() -> None:
    if not all(map(find_spec, ("soxr", "swift_f0", "basic_pitch"))):
        raise BandstandError(
            "Recordings need the audio extra. In Bandstand's folder, run "
            f'`pip install ".[audio]"` and then `pip install --no-deps {BASIC_PITCH}`.'
        )


def pitch_weights() -> Path:
    """Found without importing the package, which would look for TensorFlow."""
    return package_file("basic_pitch", _WEIGHTS)
