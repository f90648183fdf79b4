"""ONNX Runtime, with its usage reports turned off."""

import os

# Its builds report to Microsoft unless this is set before they are first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

from onnxruntime import InferenceSession, SessionOptions

_ERRORS_ONLY = 3


def one_core_session(model: bytes | str) -> InferenceSession:
    """Our passes are too short to share out, so callers put other work on the other cores."""
    options = SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _ERRORS_ONLY
    return InferenceSession(model, options, providers=["CPUExecutionProvider"])
