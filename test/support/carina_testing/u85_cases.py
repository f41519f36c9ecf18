"""Every integer case of one operator, and those for which Vela's Ethos-U85 stream is wrong."""

import re
from pathlib import Path

from carina_testing import generated, layers, reference, tosa_cases
from carina_testing.builder import TYPES
from carina_testing.reference import Array
from carina_testing.single_recipes import RECIPES
from carina_testing.tosa_reference import run_tosa_reference, serialise_tosa

CASES = [
    *(
        f"model:{name}:{kind}"
        for name in generated.NAMES
        for kind in TYPES[:3]
        if generated.has_reference(name, kind)
    ),
    "model:conv_3x3_relu:int16_bias32",
    *(f"layer:{name}" for name in layers.NAMES),
    *(f"single:{name}" for name, single in RECIPES.items() if single.has_only_integers),
    *(
        f"tosa:{name}"
        for name in (*tosa_cases.NAMES, *tosa_cases.INT16_NAMES)
        if not re.search("f16|f32", name)
    ),
]

DIFFERS = "Arrays are not equal"
# Where Vela's stream is wrong: the cases, and what shows it.
FAULTS = {
    "ignores the scales of a comparison": (r"single:(\w*EQUAL|LESS|GREATER)-u?int8", DIFFERS),
    "takes the nearest pixel at centres": (r"model:nearest_uneven:.*", DIFFERS),
    "cuts a multiplier to 15 bits": (r"model:.*:int16_bias32", DIFFERS),
    "gives computed weights one scale": (r"model:(conv|depthwise)_computed:int\d+", DIFFERS),
    "leaves out the bias": (r"model:fc_computed:u?int8", DIFFERS),
    "multiplies matrices of two types": (r"model:fc_computed:int16", "but IFM2 is int8"),
    "gives a matrix product one scale": (r"tosa:matmul_deep(_constant)?_i16", DIFFERS),
    "reduces with the wrong shape": (r"model:reduce_m(ax|in):.*", DIFFERS),
    "centres a kernel that is narrower than its stride": (
        r"model:transpose_conv_stride5:.*",
        DIFFERS,
    ),
    "does not mirror the last axis": (r"model:mirror_pad_symmetric:.*", "never written"),
    "broadcasts a condition along the wrong axis": (r"single:SELECT-int8", "never written"),
    "divides quantised values as integers": (r"single:DIV-uint8", "DIV of 0 and 0"),
    "plans too few bytes for int64": (r"single:CAST-(bool|int32)-int64", "outside the arena"),
    "counts on a sum that wraps": (r"single:SUM-int32", "overflows the 32-bit accumulator"),
}
WRONG = {
    case: fault
    for fault, (pattern, _) in FAULTS.items()
    for case in CASES
    if re.fullmatch(pattern, case)
}
RIGHT = [case for case in CASES if case not in WRONG]


def write_case(case: str, folder: Path) -> tuple[Path, list[Array], list[Array]]:
    """The model, its inputs and the reference's outputs."""
    source, name, *kind = case.split(":")
    if source == "tosa":
        text, inputs = tosa_cases.write_case(name, folder)
        (folder / "model.tosa").write_bytes(serialise_tosa(text.read_text()))
        return folder / "model.tosa", inputs, run_tosa_reference(text, inputs, 1)
    if source == "single":
        content, expected = RECIPES[name].build()
        (folder / "model.tflite").write_bytes(content)
        return folder / "model.tflite", RECIPES[name].values, expected
    if source == "layer":
        model = layers.write_model(name, folder)
    else:
        model = generated.write_model(name, folder, *kind)
    inputs = reference.random_inputs(model)
    return model, inputs, reference.run_reference(model, inputs)
