"""Count the instructions that unicorn executes, in total and at each address.

The hook runs once for every basic block. In Python it would take nearly all the time, so numba compiles
it and it is registered through unicorn's C interface.
"""

import ctypes
from functools import cache
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray
from unicorn import UC_ERR_OK, UC_HOOK_BLOCK, Uc, UcError
from unicorn.unicorn_py3.unicorn import uclib

# The hook's memory is int64s: these three, then a pair for each halfword of flash.
_ENABLED, _TOTAL, _FLASH_START, _PAIRS = range(4)
_LENGTH, _EXECUTED = range(2)


def _count_block(_engine: int, address: int, size: int, memory: Any) -> None:
    if memory[_ENABLED]:
        pair = _PAIRS + address - memory[_FLASH_START]  # two entries for two bytes
        end = pair + size
        while pair < end:
            memory[_TOTAL] += 1
            memory[pair + _EXECUTED] += 1
            pair += memory[pair + _LENGTH]


@cache
def _native_hook() -> Any:
    return numba.cfunc("void(voidptr, int64, uint32, CPointer(int64))")(_count_block)


class InstructionCounter:
    def __init__(self, engine: Uc, flash_start: int, lengths: NDArray[np.int64]) -> None:
        """`lengths` gives the bytes of an instruction that starts at each halfword of executable memory."""
        self._memory = np.zeros(_PAIRS + 2 * len(lengths), np.int64)
        self._memory[_FLASH_START] = self._flash_start = flash_start
        self._memory[_PAIRS + _LENGTH :: 2] = lengths
        status = uclib.uc_hook_add(
            engine._uch,
            ctypes.byref(ctypes.c_size_t()),
            UC_HOOK_BLOCK,
            ctypes.c_void_p(_native_hook().address),
            ctypes.c_void_p(self._memory.ctypes.data),
            ctypes.c_uint64(flash_start),
            ctypes.c_uint64(flash_start + 2 * len(lengths) - 1),
        )
        if status != UC_ERR_OK:
            raise UcError(status)

    def start(self) -> None:
        self._memory[_TOTAL] = 0
        self._memory[_ENABLED] = 1

    def stop(self) -> int:
        self._memory[_ENABLED] = 0
        return int(self._memory[_TOTAL])

    def executed(self) -> dict[int, int]:
        """The instructions counted at each address, over all windows so far."""
        counts = self._memory[_PAIRS + _EXECUTED :: 2]
        return {self._flash_start + 2 * int(at): int(counts[at]) for at in np.flatnonzero(counts)}
