"""Search the settings for the design that best meets a quality floor or a budget."""

from dspgen.tuner.request import Request
from dspgen.tuner.results import Tuned
from dspgen.tuner.search import tune
from dspgen.tuner.trials import Trial

__all__ = ["Request", "Trial", "Tuned", "tune"]
