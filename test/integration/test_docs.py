"""The manual's commands run, and print what it shows."""

import os
import re
import shutil
import subprocess
from statistics import median

import pytest

from carina_testing.tools import SOURCE_DIR, build_dir, run

PAGES = [SOURCE_DIR / "README.md", *sorted((SOURCE_DIR / "docs").glob("*.md"))]


def get_blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture
def shell(tmp_path):
    """Runs commands in what looks like the root of a built checkout."""
    (tmp_path / "build").symlink_to(build_dir())
    (tmp_path / "docs").symlink_to(SOURCE_DIR / "docs")
    path = f"{build_dir() / 'bin'}{os.pathsep}{os.environ['PATH']}"

    def execute(commands):
        result = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", commands],
            cwd=tmp_path,
            env={**os.environ, "PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert result.returncode == 0, f"{commands}\n{result.stdout}"
        return result.stdout

    return execute


def test_the_readmes_commands(shell, tmp_path):
    shutil.copy(build_dir() / "examples/tiny_cnn.tflite", tmp_path / "model.tflite")
    setup, *uses = (text for kind, text in get_blocks(PAGES[0]) if kind == "sh")
    for line in setup.splitlines():
        assert line.split()[0] in (SOURCE_DIR / ".ci/run").read_text().splitlines()
    assert "equals model.tflite" in "".join(map(shell, uses))


@pytest.mark.parametrize("page", ["tutorial.md", "cascade.md"])
def test_the_walk_throughs(shell, page):
    """Other blocks are excerpts from the output of the `sh` block before them."""
    blocks = get_blocks(SOURCE_DIR / "docs" / page)
    for kind, text in blocks:
        if kind == "sh":
            output = shell(text)
            continue
        rest = " ".join(output.split())
        for piece in text.split("..."):
            _, found, rest = rest.partition(" ".join(piece.split()) or rest[:1] or " ")
            assert found or not piece.strip(), f"{piece}\nis not in\n{output}"


@pytest.mark.parametrize("pipeline", ["ethosu", "opencl"])
def test_the_tutorial_has_every_pass(pipeline):
    flags = [f"--tosa-to-{pipeline}-pipeline", "--dump-pass-pipeline"]
    listing = run("carina-opt", *flags, stdin="", status=None).stderr
    passes = set(re.findall(r"\b(?:npu|clgpu|convert|partition|[a-z]+-tosa)-[a-z-]+", listing))
    shown = set(re.findall(r"--([a-z-]+)", (SOURCE_DIR / "docs/tutorial.md").read_text()))
    assert len(passes) > 10
    assert passes <= shown


def test_the_reference_has_every_option():
    reference = (SOURCE_DIR / "docs/commands.md").read_text()
    commands = re.findall(r"^  ([a-z]+) +- ", run("carina", "--help").stdout, re.MULTILINE)
    assert "compile" in commands
    for command in commands:
        section = re.search(f"^## carina {command}\n(.*?)^## ", reference, re.DOTALL | re.MULTILINE)
        assert section, command
        if command == "bench":
            continue
        help_text = run("carina", command, "--help").stdout.partition("\nOptions:")[2]
        options = set(re.findall(r"^  (--?[a-z][a-z-]*)", help_text, re.MULTILINE))
        assert options <= set(re.findall(r"--?[a-z][a-z-]*", section[1])), command


def get_tables(page):
    """The rows of each table, with its heading first."""
    tables = re.findall(r"(?:^\|.*\n)+", page.read_text(), re.MULTILINE)
    return [
        [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows if "--- " not in row]
        for rows in (table.replace("-:", "- ").splitlines() for table in tables)
    ]


def test_the_summaries_follow_from_the_tables():
    tables = get_tables(SOURCE_DIR / "docs/benchmarks.md")

    def get_ratios(measure, kind=""):
        """For each table of `measure`, the ratio that follows it, by model."""
        for heading, *rows in tables:
            if measure in heading and "Ratio" in heading:
                column = heading.index("Ratio", heading.index(measure))
                models = (row for row in rows if row[1] and row[0].endswith(kind))
                yield {row[0].removesuffix(kind): float(row[column]) for row in models}

    size_arena, free_arena = get_ratios("Arena KiB")
    size, u55, u65, free = get_ratios("Cycles")
    file, time, memory = (next(get_ratios(m)) for m in ("File KiB", "Compile ms", "Compile MiB"))
    opencl = [next(get_ratios("XNNPACK", kind)) for kind in (", float", ", int8")]
    for page, measures in [
        (tables, [size_arena, size, u55, u65, free, free_arena, file, time, memory, *opencl]),
        (get_tables(PAGES[0]), [size_arena, size, u55, file, time, *opencl]),
    ]:
        summary = [row for heading, *rows in page if "Median" in heading for row in rows]
        for (name, typical, worst, *model), ratios in zip(summary, measures, strict=True):
            expected = median(ratios.values()), max(ratios.values())
            assert (float(typical), float(worst)) == pytest.approx(expected, abs=0.0051), name
            assert model in ([], [max(ratios, key=ratios.get)]), name


@pytest.mark.parametrize(
    "page",
    [*PAGES, SOURCE_DIR / "CHANGELOG.md", SOURCE_DIR / "CONTRIBUTING.md"],
    ids=lambda page: page.name,
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
    if page.parent.name == "docs":
        assert f"(docs/{page.name})" in PAGES[0].read_text()
