"""A QEMU machine whose first UART is a loopback socket."""

import ctypes
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from dspgen.device.board import QemuSettings, find_program

PR_SET_PDEATHSIG = 1
EXIT_WAIT_S = 1.0


def _die_with_parent() -> Callable[[], object] | None:
    """On Linux, have the kernel end QEMU even if this process is killed."""
    if sys.platform != "linux":
        return None
    return partial(ctypes.CDLL(None).prctl, PR_SET_PDEATHSIG, int(signal.SIGKILL))


class QemuEmulator:
    def __init__(self, settings: QemuSettings, elf: Path) -> None:
        program = find_program(settings.program, settings.package)
        self._name = settings.program
        self._log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115 (closed in close)
        # QEMU inherits a socket that is already listening, so there is no race for the port.
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.url = f"socket://127.0.0.1:{listener.getsockname()[1]}"
            uart = f"socket,id=uart,fd={listener.fileno()},server=on,wait=off,nodelay=on"
            self._process = subprocess.Popen(
                [
                    *(program, *settings.arguments, "-display", "none", "-monitor", "none", "-nic", "none"),
                    *("-chardev", uart, "-serial", "chardev:uart", "-kernel", str(elf)),
                ],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[listener.fileno()],
                preexec_fn=_die_with_parent(),
            )

    def failure(self) -> str | None:
        with suppress(subprocess.TimeoutExpired):
            status = self._process.wait(EXIT_WAIT_S)  # its socket closes just before it exits
            self._log.seek(0)
            return f"{self._name} stopped with status {status}: {self._log.read().strip()}"
        return None

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._log.close()
