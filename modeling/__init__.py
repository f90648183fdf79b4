"""Tokens to tokens: the two networks and their decoding. Importing this registers them with the Auto classes."""

from transformers import AutoConfig, AutoModel, AutoModelForCausalLM

from modeling.bandcondinet import BandCondiNet, BandCondiNetConfig
from modeling.sympac import SymPAC, SymPACConfig

__all__ = ["BandCondiNet", "BandCondiNetConfig", "SymPAC", "SymPACConfig"]

AutoConfig.register(SymPACConfig.model_type, SymPACConfig)
AutoConfig.register(BandCondiNetConfig.model_type, BandCondiNetConfig)
AutoModel.register(SymPACConfig, SymPAC)
AutoModel.register(BandCondiNetConfig, BandCondiNet)
AutoModelForCausalLM.register(SymPACConfig, SymPAC)
