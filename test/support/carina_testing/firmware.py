"""Builds generated C against the stand-in for Arm's driver, and runs it."""

import subprocess
from pathlib import Path

from carina_testing.tools import SOURCE_DIR, program, run, run_command

EXAMPLES = SOURCE_DIR / "docs/examples/firmware"
WARNINGS = ("-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wcast-align", "-Werror")
_SELF_TEST = """
#include "ethosu_driver.h"
int carina_selftest(struct ethosu_driver *driver);
int main(void) { return carina_selftest(ethosu_reserve_driver()) != 0; }
"""


def run_program(
    main: str, *sources: Path, system: str = "", on_qemu: bool = False
) -> subprocess.CompletedProcess[str]:
    """Works in the folder of the first source. `system` has options for `carina invoke`."""
    folder = sources[0].parent
    (folder / "main.c").write_text(main)
    flags = [*WARNINGS, "-std=c99", "-O1", f"-I{EXAMPLES}/simulated", f"-o{folder}/app"]
    flags += [f'-DCARINA_INVOKE="{program("carina")} invoke {system}"']
    flags += ["-DCARINA_FAST_MEMORY_BYTES=393216"]
    files = [folder / "main.c", *sources, EXAMPLES / "simulated/driver.c"]
    if on_qemu:
        flags += ["-mcpu=cortex-m55", "--specs=rdimon.specs"]
        flags += ["-Wl,--section-start=.vectors=0,-Ttext-segment=0x60000000"]
        run_command("arm-none-eabi-gcc", *flags, *files, EXAMPLES / "an547.c")
        command = ["qemu-system-arm", "-M", "mps3-an547", "-nographic", "-semihosting", "-kernel"]
    else:
        run_command("gcc", *flags, "-fsanitize=address,undefined", *files)
        command = ["ASAN_OPTIONS=detect_leaks=0"]
    return run_command("env", "-C", folder, *command, "./app", status=None, stdin="")


def write_self_test(compiled: Path) -> Path:
    source = compiled.with_name("selftest.c")
    warnings = run("carina", "selftest", compiled, "-o", source).stderr
    assert not warnings, warnings
    return source


def run_self_test(source: Path, system: str = "") -> str:
    return run_program(_SELF_TEST, source, system=system).stdout
