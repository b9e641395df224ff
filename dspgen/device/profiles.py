"""Charge counted instructions to functions."""

import re
from collections import Counter
from collections.abc import Mapping

from dspgen.device.image import Image

# The agent's own code in the timed window; see firmware/measure.c.
WINDOW_FUNCTIONS = {"timed_window", "empty_hop", "board_count_start", "board_count_stop"}
_CLONE_SUFFIX = re.compile(r"\.(constprop|isra|part|cold|specialized|llvm|\d).*")


def by_function(image: Image, executed: Mapping[int, int]) -> dict[str, int]:
    """Totals of the instructions `executed` at each address, the costliest first."""
    totals: Counter[str] = Counter()
    for address, count in executed.items():
        name = _CLONE_SUFFIX.sub("", image.function_at(address)).rpartition(".")[2]  # less zig's module names
        if name not in WINDOW_FUNCTIONS:
            totals[name] += count
    return dict((+totals).most_common())
