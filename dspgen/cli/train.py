"""dspgen train."""

import json
from pathlib import Path
from typing import Annotated

import typer

from dspgen.cli import options


def train(
    folders: Annotated[
        list[Path], typer.Argument(metavar="FOLDER", help="Folders, or files, of clean speech.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The model file to write.")],
    max_components: Annotated[int, typer.Option(metavar="N", help="Fit mixtures of 1 to N components.")] = 16,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Seeds the clustering.")] = 0,
    credits: Annotated[
        str, typer.Option(metavar="TEXT", help="Whose speech this is; kept in the model.")
    ] = "",
    air_channel: options.AirChannel = 0,
    raw: options.Raw = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Train the speech model on clean speech."""
    from dspgen import training

    model = training.train(
        folders,
        output,
        max_components=max_components,
        seed=seed,
        credits=credits,
        channel=air_channel,
        raw=options.raw_layout(raw),
        force=force,
    )
    if as_json:
        print(json.dumps({"output": str(output), "components": model.sizes}))
    else:
        print(f"Wrote {typer.format_filename(output)}, with mixtures of up to {max_components} components.")
