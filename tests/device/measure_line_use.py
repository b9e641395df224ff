"""Print how much of a 115200-baud line carries new audio: python tests/device/measure_line_use.py"""

import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from faulty_line import Relay, dial, noisy

from dspgen.device import DEFAULT_BAUD, build_firmware, connect, emulate, load_board

SAMPLES = 32000


def line_use(board, elf, latency_s, error_rate):
    audio = np.random.default_rng(0).integers(-32768, 32768, (2, SAMPLES), dtype=np.int16)
    with (
        emulate(board, elf) as emulator,
        dial(emulator) as socket,
        closing(Relay(socket, DEFAULT_BAUD, latency_s)) as relay,
        connect(board, None, relay.port) as device,
    ):
        relay.to_device, relay.to_host = noisy(1, error_rate), noisy(2, error_rate)
        device.start(None)
        began = time.monotonic()
        device.process(*audio)
        return audio.nbytes * 10 / DEFAULT_BAUD / (time.monotonic() - began)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        board = load_board()
        elf = build_firmware(Path(__file__).parent / "echo", "echo", board, folder).elf
        for latency_s, error_rate in [(0.001, 0), (0.016, 0), (0.001, 1e-4)]:
            use = line_use(board, elf, latency_s, error_rate)
            print(f"{1000 * latency_s:2.0f} ms each way, {error_rate:g} of bytes damaged: {use:.1%}")
