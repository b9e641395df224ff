"""The paper's noise variances: aged means over the hops without speech."""

from dspgen_sim.fixed.jit import Ints, Record, kernel
from dspgen_sim.fixed.ops import log_add, log_unit, mul_q16, saturate16
from dspgen_sim.fixed.sums import aged, dither, log_decay, loss_of, sum_log


@kernel
def _average(d: Record, s: Record, sums: Ints, powers: Ints, means: Ints, count: int, loss: int) -> None:
    weight, hops = log_unit(d, s.quiet), log_unit(d, s.quiet_hops)
    for k in range(count):
        sums[k] = aged(d, sums[k], powers[k] + weight, log_decay(loss), dither(s.turn))
        means[k] = saturate16(sum_log(d, sums[k]) - hops)


@kernel
def variances(d: Record, s: Record) -> None:
    if s.quiet == 0:
        return
    loss = loss_of(s.quiet, d.leak_aging)
    s.quiet_hops += s.quiet - mul_q16(s.quiet_hops, loss)
    _average(d, s, s.air_noise_sum, s.air_power, s.air_noise, d.cells, loss)
    _average(d, s, s.bone_noise_sum, s.residual_power, s.bone_noise, d.sensor_bins, loss)
    for k in range(d.sensor_bins):
        both = log_add(d, s.air_noise[k], s.bone_noise[k] + d.air_sensor_noise)
        s.ambient_share[k] = saturate16(s.air_noise[k] - both)
        s.air_noise[k] = saturate16(both)
