"""Watch every named signal of the simulator beside the float reference.

This steps both from Python, a stage at a time. The simulator's own code has no probes, so not watching costs
nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dspgen_sim.arrays import Pcm
from dspgen_sim.design import Design
from dspgen_sim.fixed.pipeline import Simulator
from dspgen_sim.formats import COUNT
from dspgen_sim.reference.pipeline import Reference


@dataclass(frozen=True)
class Sample:
    """One signal just after one stage wrote it, in one hop."""

    stage: str
    signal: str
    integers: NDArray[np.int32]
    fixed: Any  # what the integers stand for
    reference: Any  # from the float reference running on its own
    same_input: Any  # from the float stage, given the simulator's state


def decode(simulator: Simulator, name: str) -> Any:
    """The value or values that a signal's integers stand for."""
    design = simulator.design
    signal = design.signals[name]
    number_format, integers = design.format_of(signal), simulator.signal(name)
    if number_format == COUNT:
        return int(integers)
    values = (
        integers[0] + 1j * integers[1] if number_format.complex else integers
    ) / 2**number_format.fraction
    if signal.scaled_by:
        exponents = [decode(simulator, other) for other in signal.scaled_by]
        values *= np.exp2(np.floor(sum(exponents) / len(exponents)))
    return values


def written_by(design: Design, stage: str) -> list[str]:
    return [name for name, signal in design.signals.items() if stage in signal.stages.split()]


def watch(design: Design, air: Pcm, bone: Pcm) -> Iterator[list[Sample]]:
    """For each whole hop, its samples in pipeline order. Counters and exponents are left out."""
    simulator, reference, shadow = Simulator(design), Reference(design), Reference(design)
    written = [written_by(design, stage) for stage in design.stages]
    hop = design.geometry.hop
    for name in design.signals:
        setattr(shadow.state, name, decode(simulator, name))
    for first in range(0, len(air) - hop + 1, hop):
        for model in (simulator, reference, shadow):
            model.feed(air[first : first + hop], bone[first : first + hop])
        samples = []
        for index, stage in enumerate(design.stages):
            for model in (simulator, reference, shadow):
                model.run_stage(index)
            for name in written[index]:
                fixed, same_input = decode(simulator, name), getattr(shadow.state, name)
                if design.signals[name].format != COUNT:
                    alone = np.copy(getattr(reference.state, name))
                    samples.append(
                        Sample(stage, name, simulator.signal(name).copy(), fixed, alone, same_input)
                    )
                setattr(shadow.state, name, np.copy(fixed) if np.ndim(fixed) else fixed)
        yield samples
