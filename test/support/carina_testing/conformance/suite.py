"""Has tosa-tools write the valid conformance tests of TOSA 1.0, and judge results."""

import contextlib
import io
import json
import shutil
import subprocess
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import tosa_tools.conformance

from carina_testing import tools

PROFILES = ("tosa-pro-int", "tosa-pro-fp")
EXTENSIONS = ("tosa-ext-int16", "tosa-ext-int4", "tosa-ext-doubleround", "tosa-ext-controlflow")

_VERSION = "1.0.2"
_TOOLS = Path(tosa_tools.conformance.__file__).parents[1]
_CONFIG = _TOOLS / "conformance/cts-config_v1.0.json"


@dataclass(frozen=True)
class Case:
    """A folder with one test, and the reference model's results in `reference`."""

    folder: Path

    @cached_property
    def description(self) -> dict[str, Any]:
        return dict(json.loads((self.folder / "desc.json").read_text()))

    @property
    def model(self) -> Path:
        return self.folder / str(self.description["tosa_file"])

    @property
    def inputs(self) -> list[Path]:
        return [self.folder / name for name in self.description["ifm_file"]]

    @property
    def references(self) -> list[Path]:
        return [self.folder / "reference" / name for name in self.description["ofm_file"]]

    @property
    def has_only_integers(self) -> bool:
        return PROFILES[0] in self.description["test_requirements"]["profiles_supported"]

    def run_reference(self, seconds: float) -> None:
        """Leaves no `reference` if the model is too slow, or finds the test unpredictable."""
        results = self.folder / "partial"
        results.mkdir(exist_ok=True)
        command = [
            str(_TOOLS / "bin/tosa_reference_model"),
            f"--test_desc={self.folder / 'desc.json'}",
            f"--operator_fbs={_TOOLS / 'bin/tosa.fbs'}",
            f"--output_dir={results}",
            "--tosa_level=EIGHTK",
            "--precise_mode=1",
        ]
        with contextlib.suppress(subprocess.SubprocessError):
            subprocess.run(command, capture_output=True, check=True, timeout=seconds)
            results.rename(self.folder / "reference")

    def find_fault(self, results: Sequence[Path]) -> str | None:
        """What the suite's verifier has against these outputs."""
        names = self.description["ofm_name"]
        for name, reference, result in zip(names, self.references, results, strict=True):
            expected, actual = np.load(reference), np.load(result)
            if expected.dtype.kind != "f":
                if not np.array_equal(expected, actual):
                    return "integers differ"
                continue
            bounds = reference.with_name(f"bounds_{reference.name}")
            verdict = tools.run_command(
                _TOOLS / "bin/tosa_verify",
                *("--test_desc", self.folder / "desc.json", "--ofm_name", name),
                *("--imp_result_file", result, "--ref_result_file", reference),
                *(("--bnd_result_file", bounds) if bounds.exists() else ()),
                status=None,
            )
            if verdict.returncode:
                return f"floats are out of bounds\n{verdict.stdout}{verdict.stderr}"
        return None


@cache
def _read_config() -> dict[str, Any]:
    config = json.loads(_CONFIG.read_text())
    return {name: entry for name, entry in config.items() if name != "$comment"}


def _is_released(entry: dict[str, Any]) -> bool:
    return bool(entry.get("from_version", _VERSION).lstrip("v") <= _VERSION)


def _list_batches(operator: str, profiles: Sequence[str] = PROFILES) -> Iterator[list[str]]:
    """The arguments that the conformance generator gives to `tosa_verif_build_tests`."""
    entry, chosen = _read_config()[operator], {*profiles, *EXTENSIONS}
    for group in filter(_is_released, entry["generation"].values()):
        every, some = group.get("supports_all", ()), group.get("supports_any", chosen)
        if chosen.issuperset(every) and chosen.intersection(some):
            for arguments in group["generator_args"]:
                yield [
                    *("--filter", f"^{operator}$", "--seed", "42", "--tosa-version", _VERSION),
                    *("--test-type", "positive", "--test-selection-config", str(_CONFIG)),
                    *("--test-selection-criteria", group.get("selector", "default")),
                    *("--profile", *profiles, "--extension", *EXTENSIONS),
                    *["--random-const-inputs"]
                    * ("random_const_inputs" in entry.get("support_for", ())),
                    *arguments,
                ]


def list_operators() -> list[str]:
    released = (name for name, entry in _read_config().items() if _is_released(entry))
    return sorted(name for name in released if any(_list_batches(name)))


def _take_sample(tests: Sequence[Any], count: int) -> list[Any]:
    """So many for each combination of types and each kind of data, such as infinities."""
    kinds = defaultdict(list)
    for test in sorted(tests, key=lambda test: zlib.crc32(str(test).encode())):
        details = test.testArgs.argsDict
        types = [details.get(key) for key in ("acc_type", "out_type", "output_dtype")]
        kinds[str((test.testArgs.dtypeList, types, details["td_type"]))].append(test)
    return [test for kind in kinds.values() for test in kind[:count]]


def make_cases(
    operator: str, root: Path, sample: int, seconds: float, profiles: Sequence[str] = PROFILES
) -> list[Case]:
    """The tests of an operator, which are made unless `root` has them."""
    folder = root / operator
    if not (folder / "made").exists():
        from tosa_tools.generator import tosa_verif_build_tests as builder

        class Selection(builder.TosaTestSelectList):  # type: ignore[misc]
            def select(self, **options: Any) -> Any:
                tests = super().select(**options)
                return _take_sample(tests, sample) if sample else tests

        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        with (
            mock.patch.object(builder, "TosaTestSelectList", Selection),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            for batch in _list_batches(operator, profiles):
                if builder.main(["-o", str(folder), *batch]):
                    raise RuntimeError(f"tosa-tools cannot make the tests of {operator}")
        for description in folder.glob("*/*/desc.json"):
            Case(description.parent).run_reference(seconds)
        (folder / "made").touch()
    return [Case(path.parent) for path in sorted(folder.glob("*/*/desc.json"))]
