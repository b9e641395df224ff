"""What generate, build and verify need to know of a design, whatever it computes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

import numpy as np

from dspgen.generator import layout
from dspgen.generator.enhancer import enhancer_sources
from dspgen_sim.arrays import Pcm
from dspgen_sim.design import Design

FRONT_END_KEY = "front_end"  # among a pipeline's settings: the model, scheme and source of a recognition one


class Model(Protocol):
    """A bit-accurate simulator."""

    def process(self, air: Pcm, bone: Pcm) -> Pcm:
        """Whole hops in, and the pipeline's `outputs` values for each out."""


@dataclass(frozen=True)
class Probe:
    """One record of a trace build: a signal just after a stage."""

    stage: str
    stage_number: int
    signal: str
    bits: int
    interleaved: bool  # the C keeps a complex value's parts together, and the simulator apart
    unit: str  # what an index counts, such as "bin"


@dataclass(frozen=True)
class Pipeline:
    """With `probes`, the simulator also needs `feed`, `run_stage` and `signal`, as the enhancer's has."""

    name: str
    prefix: str
    design_hash: int
    sample_rate: int
    hop: int
    outputs: int  # int16 values from each hop
    sources: Callable[[str], Mapping[str, str]]  # for a target: text by path, with the default prefix
    simulator: Callable[[], Model]
    delay: int = 0  # zeros that bring out the end of a recording
    probes: tuple[Probe, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)  # dotted keys that give this design again

    def whole_hops(self, samples: Pcm) -> Pcm:
        """Followed by enough zeros to end the stream."""
        return np.pad(samples, (0, self.delay + -(len(samples) + self.delay) % self.hop))


def as_pipeline(design: Design | Pipeline | None) -> Pipeline:
    """None is the default enhancer."""
    if isinstance(design, Pipeline):
        return design
    design = design or Design()
    return Pipeline(
        name=design.profile,
        prefix=design.settings.prefix,
        design_hash=design.hash,
        sample_rate=design.sample_rate,
        hop=design.geometry.hop,
        outputs=design.geometry.hop,
        sources=partial(enhancer_sources, design),
        simulator=partial(_simulator, design),
        delay=design.geometry.delay,
        probes=probes_of(design),
        settings=_dotted(design.settings.model_dump(mode="json", exclude_defaults=True)),
    )


def _simulator(design: Design) -> Model:
    from dspgen_sim.fixed.pipeline import Simulator  # imports numba

    return Simulator(design)


def probes_of(design: layout.Signals) -> tuple[Probe, ...]:
    return tuple(_probe(design, trace) for trace in layout.traces(design))


def _probe(design: layout.Signals, trace: layout.Trace) -> Probe:
    signal = design.signals[trace.signal]
    number_format = design.format_of(signal)
    units = {"bins": "bin", "cells": "cell", "bands": "band", "components": "component"}
    unit = units.get(str(signal.length).rpartition("_")[2], "element")
    interleaved = number_format.complex and signal.format != "cross"
    return Probe(trace.stage, trace.number, trace.signal, number_format.bits, interleaved, unit)


def _dotted(nested: Mapping[str, Any], section: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in nested.items():
        flat |= _dotted(value, f"{name}.") if isinstance(value, dict) else {section + name: value}
    return flat
