"""The manual's commands run, and print what it shows."""

import os
import re
import shutil
import subprocess
from statistics import median

import pytest

from benchmarks import goals
from carina_testing.tools import SOURCE_DIR, build_dir, run

PAGES = [SOURCE_DIR / "README.md", *sorted((SOURCE_DIR / "docs").glob("*.md"))]
BENCHMARKS = SOURCE_DIR / "docs/benchmarks.md"
SUMMARIES = [(BENCHMARKS, "Goals"), (PAGES[0], "Figures")]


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


@pytest.mark.parametrize("page", ["tutorial.md", "board.md", "cascade.md", "editing-plans.md"])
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


def get_tables(page, section):
    """The rows of each table under a heading, with its titles first."""
    text = re.search(f"^#+ {section}\n(.*?)(?=^#|\\Z)", page.read_text(), re.DOTALL | re.MULTILINE)
    tables = re.findall(r"(?:^\|.*\n)+", text[1], re.MULTILINE)
    return [
        [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows if "--- " not in row]
        for rows in (table.replace("-:", "- ").splitlines() for table in tables)
    ]


def get_ratios(section, measure, is_ratio=False):
    """The ratio that follows a measure, for each model that counts."""
    titles, *rows = next(table for table in get_tables(BENCHMARKS, section) if measure in table[0])
    column = titles.index(measure) if is_ratio else titles.index("Ratio", titles.index(measure))
    counted = (row for row in rows if row[1] and row[0][0] != "(" and row[column] != "-")
    return {row[0].rstrip("¹²³"): float(row[column]) for row in counted}


def test_the_goals_follow_from_the_tables():
    (_, *summary), (_, *headlines) = (get_tables(*place)[0] for place in SUMMARIES)
    for goal, row in zip(goals.GOALS, summary, strict=True):
        ratios = get_ratios(goal.comparison.title, goal.metric.title, goal.metric.shows_only_ratio)
        title, mean, *rest, _, verdict = goals.judge(goal, ratios)
        assert [title, *rest, verdict] == [row[0], *row[2:5], row[6]]
        assert float(row[1]) == pytest.approx(float(mean), abs=0.0021)
        assert ratios[row[5]] == max(ratios.values())
    figures = {row[0]: [f"{float(row[n]):.2f}" for n in (1, 3)] for row in summary}
    assert len(headlines) >= 7
    assert all(figures[title] == shown for title, *shown in headlines)


@pytest.mark.parametrize(("page", "section"), SUMMARIES)
def test_the_opencl_summary_follows_from_its_table(page, section):
    _, *summary = get_tables(page, section)[1]
    every = get_ratios("Public models", "XNNPACK")
    for (_, typical, worst, *model), kind in zip(summary, (", float", ", int8"), strict=True):
        ratios = {name.removesuffix(kind): every[name] for name in every if name.endswith(kind)}
        expected = median(ratios.values()), max(ratios.values())
        assert (float(typical), float(worst)) == pytest.approx(expected, abs=0.0051)
        assert model in ([], [max(ratios, key=ratios.get)])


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
