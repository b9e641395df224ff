"""Requests over a serial port: each is carried out once, or fails in bounded time with its cause."""

import errno
import secrets
import time
from dataclasses import dataclass

import serial

from dspgen.device.errors import DeviceError, LineError
from dspgen.device.protocol import FRAME_OVERHEAD, REPLY, FrameReader, Kind, Message, Reason, encode

POLL_S = 0.02
RESEND_AFTER_SILENCE_S = 0.5
RESEND_AFTER_DAMAGE_S = 0.05  # lets the rest of a broken exchange drain first
BITS_PER_BYTE = 10

_BUSY = "the port is busy; close the program that is using it"
_OPEN_FAILURES: dict[int | None, str] = {
    errno.ENOENT: "there is no such port; check the name and the cable",
    errno.EBUSY: _BUSY,
    errno.EAGAIN: _BUSY,
    errno.EACCES: "permission denied; on Linux, join the group that owns the port",
}
_REFUSALS = {
    bytes(
        [Reason.NOT_STARTED]
    ): "the device was reset midway and lost its state; check its power and watchdog",
    bytes([Reason.OUT_OF_ORDER]): "the device is out of step; is another program using the port?",
    bytes([Reason.MALFORMED]): "the firmware did not understand a request; build it again",
    bytes(
        [Reason.STACK_OVERFLOW]
    ): "the firmware ran out of stack; raise STACK_SIZE in the board's linker script",
    bytes([Reason.FAULT]): "the firmware crashed with a processor fault, and needs a reset",
}


@dataclass
class _Evidence:
    """What came back in place of a reply."""

    received_bytes: int = 0
    damaged_requests: int = 0
    echoes: int = 0
    old_replies: int = 0

    def cause(self, baud: int) -> str:
        if self.echoes:
            return "the port echoes what is sent; it is looped back, or a console is running there"
        if self.damaged_requests:
            return f"the device receives only garbled bytes; check the cable and the baud rate ({baud})"
        if self.received_bytes and not self.old_replies:
            return (
                f"only garbled bytes came back; check the baud rate ({baud}), the cable, "
                "and that the board runs dspgen's firmware"
            )
        return "no answer; check that the board is powered and runs dspgen's firmware, or reset it"


class Link:
    def __init__(self, url: str, baud: int, timeout: float) -> None:
        if baud <= 0:
            raise LineError(f"the baud rate must be positive, not {baud}")
        try:
            self._port = serial.serial_for_url(
                url, baud, timeout=POLL_S, write_timeout=timeout, exclusive=True
            )
        except (OSError, ValueError) as error:
            cause = _OPEN_FAILURES.get(getattr(error, "errno", None), error.__context__ or error)
            raise LineError(f"cannot open {url}: {cause}") from error
        self._url = url
        self._baud = baud
        self._timeout = timeout
        self._reader = FrameReader()
        self._sequence = secrets.randbits(32)  # so that no reply left from an earlier run can match
        self.retries = 0

    def close(self) -> None:
        self._port.close()

    def request(self, kind: Kind, payload: bytes, reply_size: int) -> bytes:
        """Return the reply's payload, which should have `reply_size` bytes."""
        self._sequence = (self._sequence + 1) % 2**32
        try:
            return self._exchange(Message(kind, self._sequence, payload), reply_size + FRAME_OVERHEAD)
        except serial.SerialTimeoutException as error:
            raise LineError(f"{self._url}: no answer, and the port takes no more bytes") from error
        except OSError as error:
            raise LineError(f"{self._url}: the connection was lost; was it unplugged? ({error})") from error

    def _exchange(self, request: Message, reply_line_size: int) -> bytes:
        frame = encode(request)
        line_s = (len(frame) + reply_line_size) * BITS_PER_BYTE / self._baud
        deadline = time.monotonic() + self._timeout + line_s
        evidence = _Evidence()
        while True:
            self._port.write(frame)
            resend_at = time.monotonic() + RESEND_AFTER_SILENCE_S + line_s
            reply = self._await_reply(request, reply_line_size, min(resend_at, deadline), evidence)
            if reply is not None:
                return reply
            if time.monotonic() >= deadline:
                raise LineError(f"{self._url}: {evidence.cause(self._baud)}")
            self.retries += 1

    def _await_reply(
        self, request: Message, line_size: int, until: float, evidence: _Evidence
    ) -> bytes | None:
        received, damaged, heard_at = 0, False, time.monotonic()
        while True:
            data = self._port.read(max(1, line_size - received, self._port.in_waiting))
            received += len(data)
            evidence.received_bytes += len(data)
            for message in self._reader.feed(data):
                if message is None:
                    damaged = True
                elif not message.kind & REPLY:
                    evidence.echoes += 1
                elif message.kind == Kind.REFUSAL and message.payload == bytes([Reason.DAMAGED]):
                    damaged = True
                    evidence.damaged_requests += 1
                elif message.sequence != request.sequence:
                    evidence.old_replies += 1
                    received = 0
                elif message.kind == request.kind | REPLY:
                    return message.payload
                else:
                    cause = _REFUSALS.get(message.payload, "the firmware's reply is not understood")
                    raise DeviceError(f"{self._url}: {cause}")
            now = time.monotonic()
            if data:
                heard_at = now
            if now >= until or (damaged and now - heard_at >= RESEND_AFTER_DAMAGE_S):
                return None
