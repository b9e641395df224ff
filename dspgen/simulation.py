"""Compare the fixed-point enhancer with the float one, and both with clean speech."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean, median
from typing import Any

import numpy as np

from dspgen import scores
from dspgen.audio import InputOptions, Pcm, Samples, audio_files, read_mono, read_pair
from dspgen.audio.pairs import LENGTH_TOLERANCE_SECONDS
from dspgen.config import load_design
from dspgen.enhancer import compile_simulator, enhance_samples
from dspgen.enhancing import Paths, named_recordings
from dspgen.outputs import PathLike
from dspgen.parallel import map_parallel
from dspgen_sim.design import Design
from dspgen_sim.errors import DspgenError

Quality = dict[str, dict[str, float]]  # by measure, then by "noisy", "float" or "fixed"
MEASURE_TITLES = {"si_sdr_db": "SI-SDR, dB", "pesq": "PESQ", "stoi": "STOI"}


@dataclass(frozen=True)
class Comparison:
    input: Path
    seconds: float
    sqnr_db: float  # of the fixed output against the float one
    quality: Quality  # empty without a clean reference


def simulate(
    inputs: Paths,
    design: Design | None = None,
    *,
    clean: PathLike | None = None,
    options: InputOptions | None = None,
    report: PathLike | None = None,
    force: bool = False,
) -> list[Comparison]:
    """Run both engines on each recording. `clean` is its clean speech, or a folder of files named alike.

    `report` is an HTML page to write, on the recording with the least SQNR.
    """
    design, names = design or load_design(), named_recordings(inputs, options)
    cleans = dict(zip(names, clean_files(names, clean), strict=True))
    if report:
        from dspgen.report import (
            check_report_output,
            write_report,
        )  # imports matplotlib and the firmware tools

        check_report_output(report, force=force, inputs=names)
    compile_simulator()
    work = partial(_compare_file, design=design, options=options)
    comparisons = map_parallel(work, cleans.items(), "Simulating", processes=True)
    if report:
        worst = min(comparisons, key=lambda each: each.sqnr_db).input
        write_report(report, worst, design, clean=cleans[worst], options=options, force=force)
    return comparisons


def summarise(comparisons: list[Comparison]) -> dict[str, Any]:
    """The median and worst SQNR, and the mean of each score."""
    ratios = [each.sqnr_db for each in comparisons]
    quality = {
        measure: {kind: fmean(each.quality[measure][kind] for each in comparisons) for kind in kinds}
        for measure, kinds in comparisons[0].quality.items()
    }
    return {"median_sqnr_db": median(ratios), "worst_sqnr_db": min(ratios), "quality": quality}


def clean_files(names: dict[Path, Path], clean: PathLike | None) -> list[Path | None]:
    """The clean file for each of `named_recordings`: the one of the same name, whatever its format."""
    if clean is None:
        return [None] * len(names)
    folder, files = Path(clean), audio_files([clean])
    if not folder.is_dir():
        if len(names) > 1:
            raise DspgenError(f"with {len(names)} inputs, --clean must be a folder of files with their names")
        return [folder]
    by_name = {file.relative_to(folder): file for file in files}
    by_stem = {name.with_suffix(""): file for name, file in by_name.items()}
    for path, name in names.items():
        if name.with_suffix("") not in by_stem:
            raise DspgenError(f"{folder} has no clean file for {path}: it should be named {name}")
    return [by_name.get(name, by_stem[name.with_suffix("")]) for name in names.values()]


def read_clean(path: PathLike, rate: int, length: int) -> Pcm:
    """Clean speech for a recording of `length` samples."""
    samples = read_mono(path, rate)
    if abs(len(samples) - length) > LENGTH_TOLERANCE_SECONDS * rate:
        raise DspgenError(
            f"{path} lasts {len(samples) / rate:.2f} s and its recording {length / rate:.2f} s: "
            "clean speech must be aligned with the recording, and as long"
        )
    return np.pad(samples[:length], (0, max(length - len(samples), 0)))


def score(clean: Pcm, signals: Iterable[tuple[str, Samples]], rate: int) -> Quality:
    """SI-SDR of each named signal, and PESQ and STOI where their packages are installed."""
    measures: dict[str, Callable[[Samples, Samples], float]] = {"si_sdr_db": scores.si_sdr}
    for name, package, function in (("pesq", "pesq", scores.pesq), ("stoi", "pystoi", scores.stoi)):
        if find_spec(package):
            measures[name] = partial(function, rate=rate)
    signals = list(signals)
    return {name: {kind: each(clean, signal) for kind, signal in signals} for name, each in measures.items()}


def _compare_file(job: tuple[Path, Path | None], design: Design, options: InputOptions | None) -> Comparison:
    (path, clean), rate = job, design.sample_rate
    air, bone = read_pair(path, rate, options)
    speech = read_clean(clean, rate, len(air)) if clean else None
    fixed, exact = enhance_samples(air, bone, design), enhance_samples(air, bone, design, "float")
    signals = (("noisy", air), ("float", exact), ("fixed", fixed))
    try:
        quality = {} if speech is None else score(speech, signals, rate)
    except DspgenError as error:
        raise DspgenError(f"cannot score {path} against {clean}: {error}") from None
    return Comparison(path, len(air) / rate, scores.sqnr(exact, fixed), quality)
