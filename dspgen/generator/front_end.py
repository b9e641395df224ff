"""The C sources of one recognition front end, with the enhancer's if it listens to that."""

import re
from collections.abc import Mapping
from typing import Any

from dspgen.generator import layout
from dspgen.generator.enhancer import enhancer_sources
from dspgen.generator.render import render, render_library, words_in
from dspgen.generator.tables import KINDS, CTable, c_table
from dspgen_sim.asr.design import DCT_Q, FrontEndDesign
from dspgen_sim.asr.signals import FEATURE, SCALE, SPEECH_WAIT

_KINDS = {
    "mel_edges": ("uint8_t", "the first bin past each corner of the triangles"),
    "mel_rises": ("uint16_t", "each bin's weight in the band that rises there, Q15"),
    "dct": ("int16_t", f"a row of bands for each cepstrum, Q{DCT_Q}"),
    "region_slopes": ("int16_t", "in blocks of four regions and four cues"),
    "region_biases": ("int32_t", "of each region's score"),
    "region_scales": ("int16_t", f"A, Q{SCALE.fraction}"),
    "region_offsets": ("int16_t", "b, in each feature's offset steps"),
    "offset_steps": ("uint8_t", f"Q{FEATURE.fraction}"),
    "region_variances": ("int16_t", "log2, Q10"),
}
# What both public headers would define. In a library with both, the enhancer's become dspgen_enhancer_*.
_PUBLIC = re.compile(r"\b(dspgen|DSPGEN)(?=\.[ch]\b|_(?:state|init|process|trace|H|DESIGN_HASH|TRACE)\b)")


def front_end_sources(design: FrontEndDesign, target: str) -> dict[str, str]:
    """Text by path, with the default prefix."""
    context, host = _context(design), design.host
    sources = {"include/dspgen.h": "front_end.h", "src/dspgen.c": "front_end.c"}
    sources |= {f"src/dspgen_{stage}.c": f"{stage}.c" for stage in design.stages if stage != "enhancer"}
    shared = [c_table(name, values) for name, values in host.tables.items() if name in KINDS]
    files = render_library(sources, shared, context, target)

    words = words_in({path: files[path] for path in sources})
    sizes = {name: value for name, value in design.sizes.items() if name.upper() in words}
    files["src/dspgen_front_end.h"] = render("front_end_internal.h", context | {"used_sizes": sizes})
    own = {"tables": [each for each in _tables(design) if f"dspgen_{each.name}" in words]}
    for kind in "ch":
        text = render(f"tables.{kind}", own | {"header": "front_end_tables"})
        files[f"src/dspgen_front_end_tables.{kind}"] = text

    # The enhancer's operations, FFT and tables include all that the front end uses, and serve both.
    return files | _renamed(enhancer_sources(host, target)) if design.enhanced else files


def _renamed(files: Mapping[str, str]) -> dict[str, str]:
    def rename(text: str) -> str:
        return _PUBLIC.sub(
            lambda found: found[0] + ("_enhancer" if found[0].islower() else "_ENHANCER"), text
        )

    return {rename(path): rename(text) for path, text in files.items()}


def _tables(design: FrontEndDesign) -> list[CTable]:
    tables = []
    for name, values in design.tables.items():
        c_type, meaning = _KINDS[name.removeprefix("air_").removeprefix("bone_")]
        if name == "region_slopes":
            values = values.reshape(len(values) // 4, 4, -1, 4).swapaxes(1, 2)
        flat = name.endswith(("dct", "slopes"))
        tables.append(c_table(name, values.ravel() if flat else values, (c_type, "", meaning)))
    return tables


def _context(design: FrontEndDesign) -> dict[str, Any]:
    host = design.host
    chosen = ("source", "scheme", "stages", "sizes", "enhanced", "with_bone", "with_regions", "features")
    return {
        **{name: host.sizes[name] for name in ("hop", "extra_bits", "lut_bits")},
        **{name: getattr(design, name) for name in (*chosen, "latency_hops", "bone_cues")},
        "sample_rate": host.sample_rate,
        "fft_sizes": [host.geometry.bins],
        "frame_pairs": (host.geometry.window // 2,),
        "design_hash": design.hash,
        "channels": ("air", "bone") if design.with_bone else ("air",),
        "with_variances": design.outputs > design.features,
        "feature_bits": FEATURE.fraction,
        "speech_wait": SPEECH_WAIT,
        "traces": layout.traces(design),
        **{f"{lifetime}_members": layout.members(design, lifetime) for lifetime in ("hop", "state")},
    }
