"""The paper's speech detector: a likelihood ratio under a prior with dynamics."""

from dspgen_sim.fixed.jit import Record, kernel
from dspgen_sim.fixed.mixture import cost_of, misfit
from dspgen_sim.fixed.ops import UNIT, log2_q10, sigmoid


@kernel
def detector(d: Record, s: Record) -> None:
    excess_sum = ratio_sum = 0
    for k in range(d.bins):
        excess, ratio = misfit(d, s.fused_power[k], s.fused_noise[k], d.silence_variance)
        excess_sum += excess
        ratio_sum += ratio
    prior = ((UNIT >> 1) + s.speech) >> 1
    odds = log2_q10(d, prior) - log2_q10(d, UNIT - prior)
    s.speech = sigmoid(d, s.speech_fit + cost_of(excess_sum, ratio_sum) - d.speech_bias * d.bins + odds)
    speaking = s.speech > UNIT >> 1

    s.speech_hops = s.speech_hops + 1 if speaking else 0
    if s.speech_hops >= d.stall_hops:
        s.hops = s.speech_hops = 0

    if s.hops < d.start_up_hops:
        risen = s.bone_floor + d.bone_floor_rise
        s.bone_floor = s.bone_level if s.hops < d.frame_hops else min(risen, s.bone_level)
        speaking = s.bone_level > s.bone_floor + d.start_up_margin
    usable = s.trust if s.hops >= d.frame_hops - 1 else 0
    s.voiced, s.quiet = (usable, 0) if speaking else (0, usable)
