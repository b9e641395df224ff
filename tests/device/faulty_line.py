"""A proxy between a pseudo-terminal and firmware on a loopback socket, and faults to inject with it."""

import itertools
import os
import select
import socket
import threading
import time
import tty
from collections import deque

import numpy as np

from dspgen.device.protocol import FrameReader

PACKET = 16  # bytes delivered together, as by a USB adapter
BYTE_FAULTS = {
    "dropped": lambda byte, random: b"",
    "flipped": lambda byte, random: bytes([byte ^ 1 << random.integers(8)]),
    "repeated": lambda byte, random: bytes([byte, byte]),
    "inserted": lambda byte, random: random.bytes(1) + bytes([byte]),
}


def dial(emulator):
    device = socket.create_connection(("127.0.0.1", int(emulator.url.rpartition(":")[2])))
    device.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return device


class Wire:
    """One direction of a line: it takes time to carry bytes, and may stall."""

    def __init__(self, baud, latency_s):
        self._byte_s, self._latency_s = 10 / baud, latency_s
        self._packets, self._free_at = deque(), 0.0

    def stall(self, seconds):
        self._free_at = time.monotonic() + seconds

    def put(self, data):
        for start in range(0, len(data), PACKET):
            packet = data[start : start + PACKET]
            self._free_at = max(self._free_at, time.monotonic()) + len(packet) * self._byte_s
            self._packets.append((self._free_at + self._latency_s, packet))

    def arrived(self):
        data = b""
        while self._packets and self._packets[0][0] <= time.monotonic():
            data += self._packets.popleft()[1]
        return data


class Relay:
    """Passes bytes through `to_device` and `to_host`, which a test may replace at any time."""

    def __init__(self, device, baud=float("inf"), latency_s=0.0):
        self.to_device = self.to_host = lambda data: data
        self.device = device
        self.up, self.down = Wire(baud, latency_s), Wire(baud, latency_s)
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        self.port = os.ttyname(self._slave)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def _run(self):
        while not self._stop.is_set():
            for source in select.select([self._master, self.device], [], [], 0.002)[0]:
                if source is self._master:
                    self.up.put(self.to_device(os.read(self._master, 4096)))
                else:
                    self.down.put(self.to_host(source.recv(4096)))
            self.device.sendall(self.up.arrived())
            os.write(self._master, self.down.arrived())

    def close(self):
        if not self._stop.is_set():
            self._stop.set()
            self._thread.join()
            os.close(self._master)
            os.close(self._slave)


def each_message(change):
    """A filter that gives `change` each message and its number, and sends the bytes that it returns."""
    reader, numbers = FrameReader(), itertools.count()
    return lambda data: b"".join(change(message, next(numbers)) for message in reader.feed(data))


def noisy(seed, rate, faults=tuple(BYTE_FAULTS)):
    random = np.random.default_rng(seed)

    def damage(byte):
        if random.random() >= rate:
            return bytes([byte])
        return BYTE_FAULTS[random.choice(faults)](byte, random)

    return lambda data: b"".join(map(damage, data))


def garbled(seed):
    """What a receiver makes of bytes sent at another baud rate."""
    random = np.random.default_rng(seed)
    return lambda data: random.bytes(len(data))
