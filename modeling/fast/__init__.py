"""The CPU's fast path: the torch modules, traced into ONNX Runtime with int8 weights and fused, cached attention."""

from __future__ import annotations

import copy

import torch

from modeling.bandcondinet import BandCondiNet
from modeling.checkpoint import MusicModel
from modeling.fast.bandcondinet import FastBandCondiNetEngine
from modeling.fast.sympac import FastSymPACEngine
from modeling.fast.tracing import Untraceable
from modeling.sympac import SymPAC

__all__ = ["FastBandCondiNetEngine", "FastSymPACEngine", "Untraceable", "fast_engine"]


def fast_engine(model: MusicModel, quantised: bool = True) -> FastSymPACEngine | FastBandCondiNetEngine:
    """Raises Untraceable for a model that is configured with parts that the trace does not know."""
    if model.dtype != torch.float32:
        model = copy.deepcopy(model).float()
    if isinstance(model, SymPAC):
        return FastSymPACEngine(model, quantised)
    assert isinstance(model, BandCondiNet)
    return FastBandCondiNetEngine(model, quantised)
