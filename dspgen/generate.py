"""Write a design's C library into a folder."""

from collections.abc import Mapping

from dspgen.folders import Written, write_folder
from dspgen.generator.render import DEFAULT_TARGET, with_prefix
from dspgen.outputs import PathLike
from dspgen.pipeline import Pipeline, as_pipeline
from dspgen_sim.design import Design


def library_files(pipeline: Pipeline, target: str) -> dict[str, bytes]:
    """include/ and src/, by path."""
    return _finished(pipeline.sources(target), pipeline)


def generate_c(
    output: PathLike,
    design: Design | Pipeline | None = None,
    target: str = DEFAULT_TARGET,
    *,
    force: bool = False,
) -> Written:
    """Write `output`/include and `output`/src. Files that were edited are replaced only with `force`."""
    return write_folder(output, "generate", library_files(as_pipeline(design), target), force=force)


def _finished(files: Mapping[str, str], pipeline: Pipeline) -> dict[str, bytes]:
    return {name: text.encode() for name, text in with_prefix(files, pipeline.prefix).items()}
