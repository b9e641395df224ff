"""dspgen generate."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from dspgen.cli import options


def generate(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    target: Annotated[
        str, typer.Option(metavar="NAME", help="portable, or a core to tune for, such as cortex-m4.")
    ] = "portable",
    config: options.Config = None,
    overrides: options.Set = None,
    profile: options.Profile = None,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write the enhancer as a C library."""
    from dspgen.generate import generate_c

    design = options.design(config, overrides, profile, simulates=False)
    written = generate_c(output, design, target, force=force)
    if as_json:
        print(json.dumps(asdict(written) | {"folder": str(output), "design_hash": f"{design.hash:016x}"}))
    else:
        print(
            f"{typer.format_filename(output)} holds the {design.profile} enhancer for {target}: "
            f"{len(written.files)} files, {len(written.changed)} changed, {len(written.removed)} removed."
        )
