"""Compare errors, outputs and costs with a committed baseline."""

from dspgen.regression.checking import DEFAULT_BASELINE, regress
from dspgen.regression.recognition import recognition_sections
from dspgen.regression.results import Change, Group, Regression, Section
from dspgen.regression.sections import core_boards, enhancer_sections, firmware_sections

__all__ = [
    "DEFAULT_BASELINE",
    "Change",
    "Group",
    "Regression",
    "Section",
    "core_boards",
    "enhancer_sections",
    "firmware_sections",
    "recognition_sections",
    "regress",
]
