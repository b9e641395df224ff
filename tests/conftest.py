import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def corpus():
    folder = os.environ.get("DSPGEN_CORPUS")
    if not folder:
        pytest.skip("set DSPGEN_CORPUS to the folder of real recordings")
    return Path(folder)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))


def fail_if_skipped(report):
    if report.skipped and os.environ.get("DSPGEN_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped while DSPGEN_NO_SKIPS is set: {report.longrepr}"
    return report
