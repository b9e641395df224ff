"""Other suppressors' costs. They were measured once, outside dspgen, which only repeats them."""

from dataclasses import dataclass

METHOD = (
    "The peers' figures are stated, not measured by this run. They process one channel. They are for a "
    "Cortex-M4 in QEMU (mps2-an386, `-icount`), built by arm-none-eabi-gcc 12.2 at -O3, on 10 s of noisy "
    "16 kHz speech. Their RAM is heap and stack, and RNNoise's RAM and worst frame are approximate."
)


@dataclass(frozen=True)
class Peer:
    name: str
    mean_per_second: int
    worst_per_frame: int
    ram_bytes: int
    flash_bytes: int
    flash_bytes_at_o2: int | None = None


PEERS = (
    Peer("SpeexDSP, fixed point, 10 ms (7a15878)", 16_620_000, 168_981, 19_180, 22_644, 15_572),
    Peer("AudioMark's Speex, CMSIS q15 FFT, 16 ms (b81767d)", 13_330_000, 216_981, 26_048, 48_976),
    Peer("WebRTC NSx, ARMv7 path (a 2017 copy)", 20_880_000, 242_900, 23_260, 20_424, 19_108),
    Peer("RNNoise 0.1, float, on an M4F", 177_800_000, 1_890_000, 79_000, 113_888),
)
