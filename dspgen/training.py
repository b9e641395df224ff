"""Train a speech model from files of clean speech, and read model files."""

import codecs
from collections.abc import Iterable, Iterator
from pathlib import Path

from dspgen.audio import RawLayout, audio_files, open_track, to_float
from dspgen.outputs import PathLike, check_output, explain_os_errors, write_text
from dspgen_sim.arrays import Floats
from dspgen_sim.calibration import MAX_CALIBRATION_BYTES, Calibration
from dspgen_sim.mixture import MAX_COMPONENTS, MAX_MODEL_CHARACTERS, RATE, SpeechModel, train_model
from dspgen_sim.network import MAX_NETWORK_BYTES, Network

UTTERANCE_SECONDS = 30  # longer files are taken in pieces, to bound memory


def train(
    folders: Iterable[PathLike],
    output: PathLike,
    *,
    max_components: int = MAX_COMPONENTS,
    seed: int = 0,
    credits: str = "",
    channel: int = 0,
    raw: RawLayout | None = None,
    force: bool = False,
) -> SpeechModel:
    """Fit mixtures of 1 to `max_components` components to the audio in `folders`, and save them."""
    files = audio_files(folders, raw=raw is not None)
    check_output(output, force=force, inputs=files)
    model = train_model(_utterances(files, channel, raw), max_components, seed, credits)
    write_text(output, model.to_json(), force=force, inputs=files)
    return model


def load_model(path: PathLike) -> SpeechModel:
    """Read a file that `train` wrote."""
    return SpeechModel.from_json(_read("the speech model", path, MAX_MODEL_CHARACTERS), str(path))


def load_network(path: PathLike) -> Network:
    """Read a file that `train_network` wrote."""
    return Network.from_json(_read("the network", path, MAX_NETWORK_BYTES), str(path))


def load_calibration(path: PathLike) -> Calibration:
    """Read a file that `calibrate` wrote."""
    return Calibration.from_json(_read("the calibration", path, MAX_CALIBRATION_BYTES), str(path))


def _read(what: str, path: PathLike, limit: int) -> bytes:
    with explain_os_errors(f"read {what}", path), Path(path).open("rb") as file:
        return file.read(limit + 1).removeprefix(codecs.BOM_UTF8)


def _utterances(files: list[Path], channel: int, raw: RawLayout | None) -> Iterator[Floats]:
    for file in files:
        yield from map(
            to_float, open_track(file, channel, raw).stream(RATE, block_frames=UTTERANCE_SECONDS * RATE)
        )
