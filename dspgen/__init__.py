"""An air and bone microphone speech enhancer, from equations to verified firmware."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dspgen.audio import InputOptions as InputOptions
    from dspgen.benchmark import bench as bench
    from dspgen.build import Build as Build
    from dspgen.build import build_design as build_design
    from dspgen.build import flash_design as flash_design
    from dspgen.calibrating import calibrate as calibrate
    from dspgen.config import load_design as load_design
    from dspgen.config import load_settings as load_settings
    from dspgen.config_writing import settings_to_toml as settings_to_toml
    from dspgen.config_writing import write_settings as write_settings
    from dspgen.demo import run_demo as run_demo
    from dspgen.enhancer import Enhancer as Enhancer
    from dspgen.enhancer import enhance_samples as enhance_samples
    from dspgen.enhancing import enhance as enhance
    from dspgen.evaluation import evaluate as evaluate
    from dspgen.generate import generate_c as generate_c
    from dspgen.instrumenting import instrument as instrument
    from dspgen.network_training import train_network as train_network
    from dspgen.profiling import instructions_by_stage as instructions_by_stage
    from dspgen.regression import regress as regress
    from dspgen.report import write_report as write_report
    from dspgen.scene_folders import make_scenes as make_scenes
    from dspgen.simulation import simulate as simulate
    from dspgen.training import train as train
    from dspgen.tuner import Request as Request
    from dspgen.tuner import tune as tune
    from dspgen.verify import measure_design as measure_design
    from dspgen.verify import verify_design as verify_design
    from dspgen_sim.design import Design as Design
    from dspgen_sim.errors import DspgenError as DspgenError

# Each name is imported when first used, so that the command line starts quickly.
_HOMES = {
    "Build": "dspgen.build",
    "Design": "dspgen_sim.design",
    "DspgenError": "dspgen_sim.errors",
    "Enhancer": "dspgen.enhancer",
    "InputOptions": "dspgen.audio",
    "Request": "dspgen.tuner",
    "bench": "dspgen.benchmark",
    "build_design": "dspgen.build",
    "enhance": "dspgen.enhancing",
    "calibrate": "dspgen.calibrating",
    "enhance_samples": "dspgen.enhancer",
    "evaluate": "dspgen.evaluation",
    "flash_design": "dspgen.build",
    "generate_c": "dspgen.generate",
    "instructions_by_stage": "dspgen.profiling",
    "instrument": "dspgen.instrumenting",
    "load_design": "dspgen.config",
    "make_scenes": "dspgen.scene_folders",
    "load_settings": "dspgen.config",
    "measure_design": "dspgen.verify",
    "regress": "dspgen.regression",
    "run_demo": "dspgen.demo",
    "settings_to_toml": "dspgen.config_writing",
    "simulate": "dspgen.simulation",
    "train": "dspgen.training",
    "train_network": "dspgen.network_training",
    "tune": "dspgen.tuner",
    "verify_design": "dspgen.verify",
    "write_report": "dspgen.report",
    "write_settings": "dspgen.config_writing",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dspgen' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
