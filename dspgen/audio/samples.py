"""The two forms of samples: 16-bit integers, and floats with full scale at 1."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Pcm = NDArray[np.int16]
Samples = NDArray[np.int16 | np.floating[Any]]

FULL_SCALE = 32768


def to_float(samples: Samples) -> NDArray[np.float64]:
    """Floats with full scale at 1; floats keep their values."""
    values = np.asarray(samples, np.float64)
    return values / FULL_SCALE if np.issubdtype(samples.dtype, np.integer) else values


def to_int16(samples: Samples) -> Pcm:
    """Rounded and saturated 16-bit samples; integers keep their values."""
    return np.asarray(np.clip(np.rint(to_float(samples) * FULL_SCALE), -FULL_SCALE, FULL_SCALE - 1), np.int16)
