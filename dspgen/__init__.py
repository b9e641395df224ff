"""An air and bone microphone speech enhancer, from equations to verified firmware."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dspgen.config import load_design as load_design
    from dspgen.enhancer import Enhancer as Enhancer
    from dspgen.enhancer import enhance_samples as enhance_samples
    from dspgen.training import train as train
    from dspgen_sim.design import Design as Design
    from dspgen_sim.errors import DspgenError as DspgenError

# Each name is imported when first used, so that the command line starts quickly.
_HOMES = {
    "Design": "dspgen_sim.design",
    "DspgenError": "dspgen_sim.errors",
    "Enhancer": "dspgen.enhancer",
    "enhance_samples": "dspgen.enhancer",
    "load_design": "dspgen.config",
    "train": "dspgen.training",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dspgen' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
