"""Speech recognition on users' files: train, export features, decode and evaluate."""

from dspgen.asr.evaluation import evaluate
from dspgen.asr.firmware import front_end_pipeline
from dspgen.asr.model_file import load_model, save_model
from dspgen.asr.recognition import decode, export_features, extract_features
from dspgen.asr.training import train
from dspgen_sim.asr.choices import Engine, Scheme, Source

__all__ = [
    "Engine",
    "Scheme",
    "Source",
    "decode",
    "evaluate",
    "export_features",
    "extract_features",
    "front_end_pipeline",
    "load_model",
    "save_model",
    "train",
]
