"""The harness against a line that misbehaves: a relay between a pseudo-terminal and real firmware."""

import itertools
import os
import select
import socket
import threading
import tty
from contextlib import ExitStack, closing

import numpy as np
import pytest

from dspgen.device import DeviceError, connect, emulate, load_board
from dspgen.device.protocol import FrameReader, Kind, encode

BOARD = load_board()


class Relay:
    """Passes bytes through `to_device` and `to_host`, which a test may replace at any time."""

    def __init__(self, device):
        self.to_device = self.to_host = lambda data: data
        self.device = device
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.port = os.ttyname(self._slave)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def _run(self):
        while not self._stop.is_set():
            for source in select.select([self._master, self.device], [], [], 0.01)[0]:
                if source is self._master:
                    data = self.to_device(os.read(self._master, 4096))
                    self.device.sendall(data)
                else:
                    os.write(self._master, self.to_host(source.recv(4096)))

    def close(self):
        if not self._stop.is_set():
            self._stop.set()
            self._thread.join()
            os.close(self._master)
            os.close(self._slave)


@pytest.fixture
def boot(echo):
    """Power up one more board, and return a socket to it."""
    with ExitStack() as stack:

        def boot():
            emulator = stack.enter_context(emulate(BOARD, echo.firmware().elf))
            port = int(emulator.url.rpartition(":")[2])
            return stack.enter_context(socket.create_connection(("127.0.0.1", port)))

        yield boot


@pytest.fixture
def relay(boot):
    with closing(Relay(boot())) as relay:
        yield relay


def each_message(change):
    """A filter that gives `change` each message and its number, and sends the bytes that it returns."""
    reader, numbers = FrameReader(), itertools.count()
    return lambda data: b"".join(change(message, next(numbers)) for message in reader.feed(data))


def noisy(seed, rate):
    random = np.random.default_rng(seed)

    def damage(byte):
        if random.random() >= rate:
            return bytes([byte])
        return (b"", bytes([byte ^ 0x10]), bytes([byte, byte]), bytes([0, byte]))[random.integers(4)]

    return lambda data: b"".join(map(damage, data))


def stream(echo, relay, hops=4, progress=None, **options):
    """Check the output against the model, and return the number of retries."""
    air, bone = echo.audio(hops)
    with connect(BOARD, None, relay.port, **options) as device:
        device.start(echo.design_hash)
        np.testing.assert_array_equal(device.process(air, bone, progress).output, echo.expected(air, bone))
        return device.retries


def test_noisy_line_still_gives_the_right_output(echo, relay):
    relay.to_device, relay.to_host = noisy(1, 5e-4), noisy(2, 5e-4)
    assert stream(echo, relay, hops=30) > 3


@pytest.mark.parametrize("direction", ["to_device", "to_host"])
def test_lost_messages_are_sent_again_and_no_hop_runs_twice(echo, relay, direction):
    setattr(relay, direction, each_message(lambda message, n: b"" if n in (0, 3) else encode(message)))
    assert stream(echo, relay) >= 2


@pytest.mark.parametrize("direction", ["to_device", "to_host"])
def test_repeated_messages_are_harmless(echo, relay, direction):
    setattr(relay, direction, each_message(lambda message, _: 2 * encode(message)))
    stream(echo, relay)


def test_boot_chatter_is_skipped(echo, relay):
    relay.to_host = each_message(lambda message, _: b"Booting...\r\n" + encode(message))
    stream(echo, relay)


def test_reset_midway_is_named(echo, relay, boot):
    rebooted = boot()
    with pytest.raises(DeviceError, match="reset midway"):
        stream(echo, relay, progress=lambda done, _: done == 2 and setattr(relay, "device", rebooted))


def test_unplugging_is_named(echo, relay):
    with pytest.raises(DeviceError, match="unplugged"):
        stream(echo, relay, progress=lambda done, _: done == 2 and relay.close())


def test_firmware_will_not_process_a_short_hop(echo, relay):
    relay.to_device = each_message(lambda message, _: encode(message._replace(payload=message.payload[2:])))
    with pytest.raises(DeviceError, match="did not understand"):
        stream(echo, relay)


def test_another_programs_start_is_named(echo, relay):
    def interfere(message, number):
        stranger = message._replace(kind=Kind.START, sequence=message.sequence ^ 1 << 20, payload=b"")
        return (encode(stranger) if number == 2 else b"") + encode(message)

    relay.to_device = each_message(interfere)
    with pytest.raises(DeviceError, match="out of step"):
        stream(echo, relay)


@pytest.mark.parametrize(
    ("direction", "fault", "complaint"),
    [
        ("to_host", lambda data: b"", "no answer"),
        ("to_host", lambda data: bytes(byte | 0x80 for byte in data), "only garbled bytes came back"),
        ("to_device", lambda data: data[:3] + data[4:], "device receives only garbled bytes"),
    ],
)
def test_dead_line_is_named(echo, relay, direction, fault, complaint):
    setattr(relay, direction, fault)
    with pytest.raises(DeviceError, match=complaint):
        stream(echo, relay, timeout=1)


def test_busy_port_is_named(echo, relay):
    with connect(BOARD, None, relay.port), pytest.raises(DeviceError, match="busy"):
        stream(echo, relay)


def test_wrong_ports_are_named(tmp_path):
    for port, complaint in [
        (str(tmp_path / "ttyACM0"), "no such port"),
        ("pigeon://loft", "cannot open pigeon://loft"),
        ("loop://", "echoes"),
    ]:
        with pytest.raises(DeviceError, match=complaint), connect(BOARD, None, port, timeout=0.2) as device:
            device.start(None)
