"""Speech recognition on users' files: train, export features, decode and evaluate."""

from dspgen.asr.evaluation import evaluate
from dspgen.asr.model_file import load_model, save_model
from dspgen.asr.recognition import decode, export_features, extract_features
from dspgen.asr.training import train
from dspgen_sim.asr.choices import Scheme, Source

__all__ = [
    "Scheme",
    "Source",
    "decode",
    "evaluate",
    "export_features",
    "extract_features",
    "load_model",
    "save_model",
    "train",
]
