"""The acoustic model: phones of three states, each a mixture of diagonal Gaussians, and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
from numpy.typing import NDArray

from dspgen_sim.arrays import Floats
from dspgen_sim.errors import DspgenError

Indices = NDArray[np.int64]
Scores = NDArray[np.float32]

SILENCE = "<sil>"
STATES_PER_UNIT = 3
NEGLIGIBLE = -60.0  # nepers under a state's best Gaussian; less would give slow denormal numbers
DETERMINANT_RANGE = (1e-37, 1e37)
BLOCK_HOPS = 64  # scored at a time, to stay in the cache


def in_context(phones: Sequence[str]) -> list[str]:
    """Each phone of one word with its neighbours, as "left phone right"."""
    padded = ["#", *phones, "#"]
    return [" ".join(padded[index : index + 3]) for index in range(len(phones))]


@dataclass(frozen=True, eq=False)
class AcousticModel:
    """Unit u has states 3u to 3u + 2. State s has Gaussians bounds[s] to bounds[s + 1] - 1."""

    units: list[str]  # phones, and the phones in context that training heard often enough
    stay: Floats  # [states], the probability of the self-loop
    bounds: Indices  # [states + 1]
    weights: Floats  # [Gaussians]
    means: Floats  # [Gaussians, features]
    variances: Floats  # [Gaussians, features]

    @cached_property
    def unit_index(self) -> dict[str, int]:
        return {unit: index for index, unit in enumerate(self.units)}

    def states_of(self, phones: Sequence[str]) -> list[int]:
        """The states that one pronunciation passes through."""
        units = [
            self.unit_index.get(triphone, self.unit_index[phone])
            for phone, triphone in zip(phones, in_context(phones), strict=True)
        ]
        return [STATES_PER_UNIT * unit + step for unit in units for step in range(STATES_PER_UNIT)]


class Scorer:
    """Log likelihoods of some of a model's states."""

    def __init__(self, model: AcousticModel, states: Indices) -> None:
        sizes = np.diff(model.bounds)[states]
        self._bounds = np.concatenate([[0], np.cumsum(sizes)])
        chosen = np.arange(self._bounds[-1]) + np.repeat(model.bounds[states] - self._bounds[:-1], sizes)
        self._log_weights = np.log(model.weights[chosen]).astype(np.float32)
        self._means = np.ascontiguousarray(model.means[chosen].T, np.float32)
        self._variances = np.ascontiguousarray(model.variances[chosen].T, np.float32)
        self._typical = np.exp(np.log(model.variances[chosen]).mean(axis=0))

    def __call__(self, features: Floats, variances: Floats | None = None) -> Scores:
        """log Σm cm N(feature; μm, Σm + variance), as [hops, states]."""
        if features.shape[1] != len(self._means):
            raise DspgenError(f"the model scores {len(self._means)} features a hop, not {features.shape[1]}")
        added = np.zeros_like(features) if variances is None else variances
        # Each hop's variances are multiplied together in units that keep the product within 32 bits.
        units = self._typical + added
        offsets = -0.5 * np.log(2 * np.pi * units).sum(axis=1)
        values, extras, scales = np.stack([features, added, 1 / units], dtype=np.float32)
        scores = np.empty((len(features), len(self._bounds) - 1), np.float32)
        for start in range(0, len(features), BLOCK_HOPS):
            block = slice(start, start + BLOCK_HOPS)
            distances, determinants = _distances(
                values[block], extras[block], scales[block], self._means, self._variances
            )
            distances += np.log(np.clip(determinants, *DETERMINANT_RANGE, out=determinants), out=determinants)
            peaks, excess = _peaks(distances, self._log_weights, self._bounds)
            sums = _sums(np.exp(excess, out=excess), self._bounds)
            scores[block] = peaks + np.log(sums) + offsets[block, None]
        return scores


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _distances(
    features: Scores, added: Scores, scales: Scores, means: Scores, variances: Scores
) -> tuple[Scores, Scores]:
    """Squared Mahalanobis distances and scaled determinants, each [hops, Gaussians]."""
    count = means.shape[1]
    distances = np.zeros((len(features), count), np.float32)
    determinants = np.ones((len(features), count), np.float32)
    for hop in range(len(features)):
        distance, determinant = distances[hop], determinants[hop]
        for index in range(len(means)):
            feature, extra, scale = features[hop, index], added[hop, index], scales[hop, index]
            mean, variance = means[index], variances[index]
            for m in range(count):
                total = variance[m] + extra
                distance[m] += (feature - mean[m]) ** 2 / total
                determinant[m] *= total * scale
    return distances, determinants


@numba.njit(cache=True, fastmath=True)
def _peaks(costs: Scores, log_weights: Scores, bounds: Indices) -> tuple[Scores, Scores]:
    """Each state's best Gaussian's score and, in place of `costs`, each Gaussian's score less that."""
    peaks = np.empty((len(costs), len(bounds) - 1), np.float32)
    for hop in range(len(costs)):
        row = costs[hop]
        for m in range(len(row)):
            row[m] = log_weights[m] - np.float32(0.5) * row[m]
        for state in range(len(bounds) - 1):
            peak = row[bounds[state]]
            for m in range(bounds[state] + 1, bounds[state + 1]):
                peak = max(peak, row[m])
            for m in range(bounds[state], bounds[state + 1]):
                row[m] = max(row[m] - peak, np.float32(NEGLIGIBLE))
            peaks[hop, state] = peak
    return peaks, costs


@numba.njit(cache=True, fastmath=True)
def _sums(values: Scores, bounds: Indices) -> Scores:
    sums = np.zeros((len(values), len(bounds) - 1), np.float32)
    for hop in range(len(values)):
        for state in range(len(bounds) - 1):
            for m in range(bounds[state], bounds[state + 1]):
                sums[hop, state] += values[hop, m]
    return sums
