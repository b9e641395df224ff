"""dspgen as pip installs it. Its dependencies are borrowed from this environment, so nothing is fetched."""

import json
import os
import shutil
import sys
import venv
import zipfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
HOMES = {
    "dspgen": "dspgen",
    "sim/dspgen_sim": "dspgen_sim",
    "templates": "dspgen/templates",
    "firmware": "dspgen/firmware",
}
OFFLINE = ("--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir")


@pytest.fixture(scope="module")
def repository(tool, tmp_path_factory):
    """The working tree, committed."""
    folder = tmp_path_factory.mktemp("repository")
    for name in HOMES:
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], [*author, "commit", "-m", "Test"]):
        tool("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(tool, repository, tmp_path_factory):
    """Built from the source distribution, so that a file missing from either shows."""
    folder = tmp_path_factory.mktemp("wheel")
    tool(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, repository, cwd=folder)
    return next(folder.glob("*.whl"))


def test_every_source_and_data_file_ships(repository, wheel):
    sources = {
        f"{package}/{path.relative_to(repository / home).as_posix()}"
        for home, package in HOMES.items()
        for path in (repository / home).rglob("*")
        if path.is_file()
    }
    with zipfile.ZipFile(wheel) as archive:
        assert sources - set(archive.namelist()) == set()


def test_demo_runs_from_a_wheel_and_from_a_git_url(tool, repository, wheel, tmp_path):
    venv.create(tmp_path / "env")
    python, site = str(tmp_path / "env/bin/python"), next(tmp_path.glob("env/lib/*/site-packages"))
    (site / "borrowed.pth").write_text("\n".join(each for each in sys.path if each.endswith("-packages")))
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "numba"), "PYTHONPATH": ""}
    there = {"cwd": tmp_path, "env": environment}
    for source in (wheel, f"git+{repository.as_uri()}"):
        for package in site.glob("dspgen*"):
            shutil.rmtree(package)
        tool(python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", source, **there)
        for path in site.rglob("*.py"):
            os.utime(path, (10**9, 10**9))  # so that the second install finds the first's compiled simulator
        homes = tool(
            python, "-c", "import dspgen, dspgen_sim; print(dspgen.__file__, dspgen_sim.__file__)", **there
        )
        assert homes.count(str(site)) == 2
        printed = tool(str(tmp_path / "env/bin/dspgen"), "demo", "--json", **there)
        assert json.loads(printed.splitlines()[0])["verification"]["passed"]
