"""Write a design's C library into a folder."""

from dspgen.folders import Written, write_folder
from dspgen.generator.render import DEFAULT_TARGET, with_prefix
from dspgen.outputs import PathLike
from dspgen.pipeline import Pipeline, as_pipeline
from dspgen_sim.design import Design


def generate_c(
    output: PathLike,
    design: Design | Pipeline | None = None,
    target: str = DEFAULT_TARGET,
    *,
    force: bool = False,
) -> Written:
    """Write `output`/include and `output`/src. Files that were edited are replaced only with `force`."""
    pipeline = as_pipeline(design)
    files = with_prefix(pipeline.sources(target), pipeline.prefix)
    return write_folder(
        output, "generate", {name: text.encode() for name, text in files.items()}, force=force
    )
