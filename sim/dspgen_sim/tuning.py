"""The enhancer's constants. docs/enhancer.md says how they were chosen.

Levels and margins are octaves of power (3 dB). Rates are for a hop of 10 ms; `for_hop` rescales them.
A ramp rises from 0 at its start to 1, at its slope per octave.
"""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Any

from dspgen_sim.formats import LOG_Q, UNIT_Q, WEIGHT_Q

# Each kind gives its fraction bits, and the power of the hop's length that it scales with.
Octaves = Annotated[float, LOG_Q, 0]
Weight = Annotated[float, WEIGHT_Q, 0]
Unit = Annotated[float, UNIT_Q, 0]
Rate = Annotated[float, UNIT_Q, 1]
OctaveRate = Annotated[float, LOG_Q, 1]
Aging = Annotated[float, 20, 1]
Hops = Annotated[float, 0, -1]


@dataclass(frozen=True)
class Tuning:
    # clack
    clack_jump: Octaves = 2.25  # of the sensor's treble over its recent peak
    clack_breadth: Octaves = -2.25  # of the treble over the whole band
    clack_slope: Weight = 2.0
    clack_peak_rise: Octaves = 2.0
    clack_peak_fall: OctaveRate = 0.12

    # leakage
    leak_left: Octaves = -3.31  # what cancelling leaves of |GY|²

    # voicing
    voice_margin: Octaves = 1.76
    voice_base_rise: OctaveRate = 0.0041
    voice_base_weight: Weight = 0.27
    air_base_rise: OctaveRate = 0.025
    speech_start: Octaves = 0.05
    speech_slope: Weight = 3.18
    speech_fall: Rate = 0.067
    voiced_start: Octaves = 0.3
    voiced_slope: Weight = 1.22
    air_margin: Octaves = -0.62
    air_start: Octaves = 1.02
    air_slope: Weight = 6.05
    air_fall: Rate = 0.16
    evidence_rise: Rate = 0.5
    doubt_start: Octaves = 1.05  # air activity that the sensor should have shown
    doubt_slope: Weight = 2.0
    doubt_rate: Rate = 0.017
    dead_start: Octaves = 1.56  # how far the sensor is under its own floor
    dead_slope: Weight = 0.5
    trust_scale: Weight = 1.96

    # transfer
    leak_aging: Aging = 0.0043
    path_aging: Aging = 0.005  # follows sensor.aging_seconds
    leak_warm_up: Rate = 0.026
    leak_significance: Octaves = -9.21  # G fades out under this coherence
    speech_over_coherent: Octaves = 2.54  # Σ|X|² over the part of Σ|Y|² that is coherent with Z
    speech_least: Octaves = -1.9  # and its bounds, against Σ|Y|²
    speech_most: Octaves = 1.26
    floor_share: Octaves = -0.84  # of the sensor's floor, taken off Σ|Z|²
    voice_least: Octaves = -3.77
    voice_bias: Octaves = 2.59
    path_bias: Octaves = 0.29
    unexplained_least: Octaves = -1.38
    unexplained_bias: Octaves = -1.57
    reliance_start: Octaves = -2.08
    reliance_slope: Weight = 0.12
    reliance_warm_up: Rate = 0.37

    # fusion
    fusion_warm_up: Rate = 0.018
    fusion_air_bias: Octaves = 0.79
    fusion_floor_bias: Octaves = -2.58

    # mixture
    band_noise_bias: Octaves = 1.68
    least_speech_gain: Octaves = -1.92  # against Σn
    temperature: Weight = 0.13

    # gain
    predicted_knee: Octaves = 6.26
    predicted_slope: Weight = 1.28
    predicted_least: Octaves = -7.17
    surge_noise_margin: Octaves = 2.22
    surge_voice_margin: Octaves = 4.97
    surge_weight: Weight = -1.82
    start_bias: Octaves = 3.88
    start_fade: Rate = 0.031
    pause_bias: Octaves = -0.72
    treble_pause_bias: Octaves = 1.42
    alone_bias: Octaves = 1.05  # `alone` applies as far as the sensor is not trusted
    alone_activity_bias: Octaves = 0.91
    mixture_weight: Weight = 0.18
    alone_mixture_weight: Weight = 0.22
    memory_weight: Weight = 0.21
    alone_memory_weight: Weight = 0.33
    memory_bias: Octaves = 0.56
    memory_knee: Octaves = 2.91
    memory_slope: Weight = 1.31
    present_bias: Octaves = -6.51
    excess_knee: Octaves = 0.7
    excess_weight: Weight = -0.37
    raise_weight: Weight = 0.49
    lower_weight: Weight = 0.18

    # noise
    start_rate: Unit = 1.21  # over the hops so far
    air_seed: Octaves = 0.34
    air_target: Octaves = -0.71
    group_target: Octaves = -0.24
    air_rate: Rate = 0.022
    air_speech_rate: Rate = 0.0057
    air_least_rate: Rate = 0.00026
    air_base_rate: Rate = 0.0015  # for each octave of `air_base`
    air_cap: Octaves = 1.97
    air_fall_rate: Rate = 0.0029
    air_gap: Octaves = 3.86
    bone_seed: Octaves = -4.01
    bone_target: Octaves = 0.8
    bone_rate: Rate = 0.25
    bone_speech_rate: Rate = 0.0055
    bone_cap: Octaves = 1.72
    bone_fall_rate: Rate = 0.25
    bone_gap: Octaves = 3.16

    # calibration
    level_gap: Octaves = 0.0  # the air's level over the sensor's, for speech in quiet; a calibration sets it
    drowned_start: Octaves = 0.0  # of the air over the speech that the sensor shows
    drowned_slope: Weight = 1.0
    clear_start: Octaves = 4.0  # of the air over its noise
    spoken_start: Octaves = 1.5
    spoken_slope: Weight = 0.5
    spoken_air_seed: Octaves = -4.0
    spoken_bone_seed: Octaves = -2.0

    # detector, mmse and variances, which only `paper` has
    silence_variance: Octaves = -3.0  # σsil² against n
    speech_bias: Octaves = 0.375  # taken off the likelihood ratio, for each bin
    start_up_hops: Hops = 200
    start_up_margin: Octaves = 2.0
    bone_floor_rise: OctaveRate = 0.01
    air_sensor_noise: Octaves = -13.288  # σu² = 1e-4 σw²

    def for_hop(self, hop_ms: float) -> "Tuning":
        scales = {name: (hop_ms / 10) ** kind[1] for name, kind in _KINDS.items()}
        return replace(self, **{name: getattr(self, name) * scale for name, scale in scales.items()})

    def quantised(self) -> dict[str, int]:
        return {name: round(getattr(self, name) * 2 ** kind[0]) for name, kind in _KINDS.items()}


_KINDS: dict[str, Any] = {field.name: vars(field.type)["__metadata__"] for field in fields(Tuning)}
FRACTION_BITS: dict[str, int] = {name: kind[0] for name, kind in _KINDS.items()}

ROBUST = Tuning()
PAPER = Tuning(
    leak_aging=0.005,
    fusion_warm_up=0.2,
    fusion_air_bias=0.0,
    fusion_floor_bias=0.0,
    least_speech_gain=0.0,
    temperature=1.0,
)

# A bias on ξ for the bands whose middle is under each frequency.
BAND_BIASES = ((94, -10.0), (156, -2.82), (1280, -1.03), (4000, -2.44), (8000, -5.45))
TREBLE_HZ = 3250
