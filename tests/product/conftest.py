import shutil
import subprocess

import pytest


@pytest.fixture(scope="session")
def tool():
    """Run a program that must succeed, and return what it printed."""

    def run(program, *arguments, **options):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
        command = [program, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=400, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run
