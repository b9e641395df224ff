"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from dspgen.audio import InputOptions, RawLayout

Config = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Read settings from a TOML file.")
]
Set = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change one setting. May be repeated.")
]
Profile = Annotated[
    str | None, typer.Option("--profile", metavar="NAME", help="The enhancer: robust (the default) or paper.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Force = Annotated[bool, typer.Option("--force", help="Overwrite existing output files, but never an input.")]

Bone = Annotated[
    Path | None, typer.Option("--bone", metavar="FILE", help="Take the sensor from its own file.")
]
AirChannel = Annotated[
    int, typer.Option("--air-channel", metavar="N", help="The air microphone's channel, counted from 0.")
]
BoneChannel = Annotated[
    int | None, typer.Option("--bone-channel", metavar="N", help="The sensor's channel: 1, or 0 with --bone.")
]
Raw = Annotated[
    str | None,
    typer.Option("--raw", metavar="LAYOUT", help="RATE:CHANNELS:ENCODING of raw PCM, such as 16000:2:s16le."),
]


def raw_layout(raw: str | None) -> "RawLayout | None":
    from dspgen.audio import RawLayout

    return None if raw is None else RawLayout.parse(raw)


def input_options(
    bone: Path | None, air_channel: int, bone_channel: int | None, raw: str | None
) -> "InputOptions":
    from dspgen.audio import InputOptions

    return InputOptions(bone, air_channel, bone_channel, raw_layout(raw))
