"""A QEMU machine or process. Its serial port is a loopback socket or a pseudo-terminal."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from dspgen.device.board import QemuSettings
from dspgen.device.image import Image
from dspgen.device.qemu_steps import StepLog
from dspgen.device.tools import find_program

PR_SET_PDEATHSIG = 1
EXIT_WAIT_S = 1.0
USAGE_WAIT_S = 30.0
HEADLESS = ("-display", "none", "-monitor", "none", "-nic", "none")


def _die_with_parent() -> Callable[[], object] | None:
    """On Linux, have the kernel end QEMU even if this process is killed."""
    if sys.platform != "linux":
        return None
    return partial(ctypes.CDLL(None).prctl, PR_SET_PDEATHSIG, int(signal.SIGKILL))


def _open_terminal(for_qemu: ExitStack, for_host: ExitStack) -> tuple[int, str]:
    """QEMU's end of a pseudo-terminal, and the name of the other, which stays open between connections."""
    import tty  # not on Windows

    console, port = os.openpty()
    for_qemu.callback(os.close, console)
    for_host.callback(os.close, port)
    tty.setraw(port)
    return console, os.ttyname(port)


def _one_instruction_at_a_time(program: str, settings: QemuSettings) -> list[str]:
    """The option was renamed in QEMU 8.1."""
    usage = subprocess.run(
        [program, "-h"], capture_output=True, errors="replace", timeout=USAGE_WAIT_S
    ).stdout
    if "one-insn-per-tb" not in usage:
        return ["-singlestep"]
    return ["-one-insn-per-tb"] if settings.line == "stdio" else ["-accel", "tcg,one-insn-per-tb=on"]


class QemuEmulator:
    def __init__(self, settings: QemuSettings, elf: Path, profiled: Image | None = None) -> None:
        """`profiled` is the image in `elf`, if its instructions are to be counted by address."""
        program = find_program(settings.program, settings.package)
        command = [program, *settings.arguments]
        self._name = settings.program
        self._steps: StepLog | None = None
        with ExitStack() as resources, ExitStack() as handed_over:
            self._log = resources.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
            inherited = []
            if settings.line == "uart":
                # QEMU inherits a socket that is already listening, so there is no race for the port.
                listener = handed_over.enter_context(socket.create_server(("127.0.0.1", 0)))
                inherited.append(listener.fileno())
                self.url = f"socket://127.0.0.1:{listener.getsockname()[1]}"
                uart = f"socket,id=uart,fd={listener.fileno()},server=on,wait=off,nodelay=on"
                command += ["-chardev", uart, "-serial", "chardev:uart"]
                console = subprocess.DEVNULL
            else:
                console, self.url = _open_terminal(handed_over, resources)
            if settings.line == "semihosting":
                command += ["-serial", "none", "-semihosting-config", "enable=on,target=native"]
            if profiled:
                readable, writable = os.pipe()
                handed_over.callback(os.close, writable)
                inherited.append(writable)
                self._steps = StepLog(profiled, readable)
                command += [*_one_instruction_at_a_time(program, settings), *self._steps.options(writable)]
            if settings.line != "stdio":
                command += [*HEADLESS, "-kernel"]
            self._process = subprocess.Popen(
                [*command, str(elf.resolve())],
                stdin=console,
                stdout=console,
                stderr=self._log,
                pass_fds=inherited,
                preexec_fn=_die_with_parent(),
            )
            self._resources = resources.pop_all()

    def executed(self) -> Mapping[int, int]:
        if self._steps is None:
            raise RuntimeError("this emulator was started without profiling")
        self.close()
        return self._steps.executed()

    def failure(self) -> str | None:
        with suppress(subprocess.TimeoutExpired):
            status = self._process.wait(EXIT_WAIT_S)  # its port closes just before it exits
            self._log.seek(0)
            ending = f"was ended by {signal.Signals(-status).name}" if status < 0 else f"exited with {status}"
            return f"{self._name} {ending}: {self._log.read().strip() or 'the firmware crashed'}"
        return None

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._resources.close()
