import threading

import numpy as np
import pytest

from dspgen.device import DeviceError, built_in_boards, connect, emulate, load_board, profile_functions

every_board = pytest.mark.parametrize("board", built_in_boards())
FIRST_STATEMENT = "next.hops = state->hops + 1u;"
KNOWN_CODE = r"""
__attribute__((naked)) void echo_process(echo_state *s, const int16_t *a, const int16_t *b, int16_t *o)
{
    __asm__("sub sp, #40\n movs r0, #100\n str r0, [sp]\n"
            "1: subs r0, #1\n ite eq\n addeq r1, #1\n addne r2, r2, #4096\n bne 1b\n"
            "add sp, #40\n bx lr");
}
"""


def run(echo, board, firmware, hops=3, **options):
    with connect(load_board(board), firmware.elf, **options) as device:
        device.start(echo.design_hash)
        return *device.process(*echo.audio(hops)), device.stack_bytes()


@pytest.mark.parametrize("compiler", ["zig", "gcc", "clang"])
def test_both_emulators_give_the_models_output_and_the_same_costs(echo, compiler):
    unicorn, qemu = (run(echo, board, echo.firmware(board, compiler)) for board in built_in_boards())
    np.testing.assert_array_equal(unicorn[0], echo.expected(*echo.audio(3)))
    np.testing.assert_equal(unicorn, qemu)
    assert len(set(unicorn[1])) > 1  # the library branches on its data


@every_board
def test_count_and_stack_are_exact_for_known_code(echo, board):
    firmware = echo.build(board, edits={"}\n\nvoid echo_process(": "}" + KNOWN_CODE + "void unused("})
    _, counts, stack = run(echo, board, firmware)
    assert list(counts) == [3 + 5 * 100 + 2] * 3
    assert stack == 40


def test_stream_continues_across_calls_and_restarts_on_start(echo):
    air, bone = echo.audio(6)
    split, steps = 2 * echo.hop, []
    with connect(load_board(), echo.firmware().elf) as device:
        for _ in range(2):
            identity = device.start(echo.design_hash)
            assert device.stack_bytes() == 0
            head = device.process(air[:split], bone[:split], lambda *step: steps.append(step))
            assert len(device.process(air[:0], bone[:0]).output) == 0
            tail = device.process(air[split:], bone[split:])
            np.testing.assert_array_equal([*head.output, *tail.output], echo.expected(air, bone))
    assert steps == [(1, 2), (2, 2)] * 2
    assert (identity.hop, identity.state_bytes, identity.counter) == (160, 324, "instructions")


def test_stale_firmware_is_refused(echo):
    with connect(load_board(), echo.firmware().elf) as device:
        with pytest.raises(DeviceError, match=r"stale.*fedcba9876543210.*7edcba9876543210"):
            device.start(echo.design_hash ^ 1 << 63)
        with pytest.raises(RuntimeError, match="call start"):
            device.process(*echo.audio(1))


def test_only_whole_int16_hops_are_taken(echo):
    air, bone = echo.audio(2)
    with connect(load_board(), echo.firmware().elf) as device:
        for wrong in ((air[1:], bone[1:]), (air, bone[: echo.hop]), (air / 2, bone)):
            device.start(echo.design_hash)
            with pytest.raises(ValueError, match="air and bone must"):
                device.process(*wrong)


@pytest.mark.parametrize("compiler", ["zig", "gcc"])
def test_profile_adds_up_to_the_counts(echo, compiler):
    firmware = echo.firmware("emulated", compiler)
    profile = profile_functions(load_board(), firmware.elf, *echo.audio(3))
    assert sum(profile.values()) == run(echo, "emulated", firmware)[1].sum()
    assert set(list(profile)[:2]) == {"echo_process", "mix"}


@pytest.mark.parametrize(
    ("board", "complaint"), [("emulated", "crashed in echo_process"), ("mps2-an386", "processor fault")]
)
@pytest.mark.parametrize(
    "mistake", ["*(volatile int *)0x70000000 = 1;", "volatile char big[40000]; big[air[0] & 1] = 1;"]
)
def test_crash_is_reported(echo, board, complaint, mistake):
    firmware = echo.build(board, edits={FIRST_STATEMENT: FIRST_STATEMENT + mistake})
    with pytest.raises(DeviceError, match=complaint):
        run(echo, board, firmware)


def test_touching_the_end_of_the_stack_is_reported(echo):
    touch = "extern volatile uint32_t link_stack_limit[]; link_stack_limit[0] = 0;"
    with pytest.raises(DeviceError, match="ran out of stack"):
        run(echo, "emulated", echo.build(edits={FIRST_STATEMENT: FIRST_STATEMENT + touch}))


@every_board
def test_hung_firmware_times_out_and_its_emulator_is_stopped(echo, board):
    firmware = echo.build(board, edits={FIRST_STATEMENT: FIRST_STATEMENT + "while (air) {}"})
    threads = set(threading.enumerate())
    with emulate(load_board(board), firmware.elf) as emulator:
        with pytest.raises(DeviceError, match="no answer"):
            run(echo, board, firmware, port=emulator.url, timeout=0.5)
        assert emulator.failure() is None
    assert board == "emulated" or emulator._process.poll() is not None
    assert set(threading.enumerate()) == threads
