import numpy as np
import pytest

from dspgen.device import DeviceError, connect, load_board
from dspgen.device.image import read_image

LAST_RECORD = "echo_trace(31, out, 2 * ECHO_HOP);"


def traced_hop(echo, firmware):
    with connect(load_board(), firmware.elf) as device:
        device.start(echo.design_hash)
        return device.trace(*echo.audio(1))


@pytest.mark.parametrize("board", ["emulated", "cortex-m0plus", "cortex-m55", "hexagon", "rv32imc"])
def test_traces_and_plain_hops_share_one_stream(echo, board):
    firmware = echo.firmware(board, trace=True)
    assert firmware.warnings == ""
    air, bone = (each.reshape(4, -1) for each in echo.audio(4))
    expected = echo.expected(air, bone).reshape(4, -1)
    with connect(load_board(board), firmware.elf) as device:
        device.start(echo.design_hash)
        for hop in (0, 2):
            np.testing.assert_array_equal(device.process(air[hop], bone[hop]).output, expected[hop])
            output, records = device.trace(air[hop + 1], bone[hop + 1])
            np.testing.assert_array_equal(output, expected[hop + 1])
            assert records == echo.records(air[hop + 1], bone[hop + 1], output)


def test_release_build_has_no_trace_code(echo):
    release, traced = (read_image(echo.firmware("emulated", trace=trace).elf) for trace in (False, True))
    for image, expected in ((release, False), (traced, True)):
        assert ("echo_trace" in {function.name for function in image.functions}) == expected
        assert ("agent_records" in image.variables) == expected
    with pytest.raises(DeviceError, match="release build"):
        traced_hop(echo, echo.firmware())


def with_more_records(echo, count, size):
    data = "static uint8_t data[4096]; data[0] = (uint8_t)i;"
    loop = f"for (int i = 0; i < {count}; i++) {{ {data} echo_trace(i, data, {size}); }}"
    return echo.build(edits={LAST_RECORD: loop}, trace=True)


def test_largest_trace_fits(echo):
    _, records = traced_hop(echo, with_more_records(echo, 8, 4016))
    assert sum(len(data) for _, data in records) == 32768
    assert records[-8:] == [(signal, bytes([signal]) + bytes(4015)) for signal in range(8)]


def test_too_large_a_trace_is_reported(echo):
    with pytest.raises(DeviceError, match="more in one hop than"):
        traced_hop(echo, with_more_records(echo, 9, 4096))
