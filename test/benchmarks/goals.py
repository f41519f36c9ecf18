"""The models, settings and measures by which Carina is held against Vela, and the goal for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import geometric_mean

from carina_testing.comparison import Metric, Row, counted_ratios, format_rows
from carina_testing.executorch import TRANSFORMERS
from carina_testing.tools import Target

MODELS = (
    "activity_cnn",
    "deeplabv3_small",
    "ds_cnn_small",
    "iris_landmark",
    "kws",
    "kws_lstm",
    "mobilenet_v1_uint8",
    "mobilenet_v2",
    "movenet_with_head",
    "person_detect",
    "pose_landmark",
    "resnet8",
    "speaker_id",
    "squeezenet",
    "ssd_mobilenet_v3",
    "tcn_int16",
    "tenet",
    "transformer",
    "voice_activity",
    "vww",
    "yolo_fastest",
    "yolox",
    "presence_tiled",
)

KIB = 1024
ARENA = Metric("arena_bytes", "Arena KiB", KIB, 1)
SRAM = Metric("sram_bytes", "SRAM KiB", KIB, 1)
CYCLES = Metric("cycles", "Cycles", second_key="pessimistic_cycles")
# Carina's cycles when it may use as much SRAM as Vela did.
GRANTED = Metric(
    "granted_cycles",
    "In Vela's SRAM",
    second_key="granted_pessimistic_cycles",
    shows_only_ratio=True,
)
FILE = Metric("file_bytes", "File KiB", KIB, 1)
CONSTANTS = Metric("constant_bytes", "Constants KiB", KIB, 1)
SECONDS = Metric("compile_seconds", "Compile ms", 1e-3)
PEAK = Metric("compile_peak_bytes", "Compile MiB", KIB * KIB)
INTERFACE = Metric("interface_bytes", "I/O KiB", KIB, 1, is_compared=False)
MAC_FLOOR = Metric("mac_cycles", "MAC floor", is_compared=False)
READ_FLOOR = Metric("constant_read_cycles", "Flash floor", is_compared=False)
ENTROPY = Metric("entropy_bytes", "Entropy KiB", KIB, 1, is_compared=False)

_SPEED = (CYCLES, MAC_FLOOR, READ_FLOOR)
ALL_TABLES = (_SPEED, (ARENA, INTERFACE, SRAM), (FILE, ENTROPY, CONSTANTS), (SECONDS, PEAK))


@dataclass(frozen=True)
class Comparison:
    title: str
    target: Target
    optimise: str
    tables: tuple[tuple[Metric, ...], ...]
    # Carina's limit is this, or with `matches_sram` what Vela used. Vela never has one.
    sram_limit: int | None = None
    matches_sram: bool = False
    # The models, if they are not the usual ones.
    models: tuple[str, ...] = ()
    # Vela's stream for this model is so slow that it would flatter the means.
    uncounted: tuple[str, ...] = ("presence_tiled",)

    def shows(self, metric: Metric) -> bool:
        return any(metric in table for table in self.tables)

    def flags(self) -> list[str]:
        return [
            f"--target={self.target.accelerator}",
            *self.target.system_flags(),
            f"--optimise={self.optimise}",
            *([f"--sram-limit={self.sram_limit}"] if self.sram_limit else []),
        ]


_U55 = Target("ethos-u55-128", "Ethos_U55_High_End_Embedded", "Shared_Sram")
_U65 = Target("ethos-u65-256", "Ethos_U65_High_End", "Dedicated_Sram_384KB")
# These read each weight once an inference, so more SRAM saves them nothing.
_SINGLE_STEPS = ("rnnoise", "speaker_id")

DEFAULTS = Comparison(
    "Defaults",
    _U55,
    "Performance",
    (
        (*_SPEED, GRANTED, ARENA, INTERFACE),
        (FILE, ENTROPY, SECONDS, replace(PEAK, title="Compiler's memory", shows_only_ratio=True)),
    ),
)
U65 = Comparison("Ethos-U65", _U65, "Performance", ((*_SPEED, SRAM),))
SIZE = Comparison("Size", _U55, "Size", ((ARENA, INTERFACE, CYCLES),))
RECURRENT = Comparison(
    "Recurrent networks",
    _U55,
    "Performance",
    ((*_SPEED, ARENA),),
    sram_limit=200_000,
    models=("kws_lstm", "mnist_lstm", *_SINGLE_STEPS),
    uncounted=_SINGLE_STEPS,
)


def _make_u85(macs: int, memory_mode: str) -> Target:
    return Target(f"ethos-u85-{macs}", "Ethos_U85_SYS_DRAM_Mid", memory_mode)


# For each size, one comparison for speed and one for the arena.
_U85 = {
    macs: (
        Comparison(
            f"Ethos-U85-{macs}",
            _make_u85(macs, "Dedicated_Sram_384KB"),
            "Performance",
            ((*_SPEED, SRAM), (FILE, SECONDS)),
        ),
        replace(SIZE, title=f"Ethos-U85-{macs}, Size", target=_make_u85(macs, "Shared_Sram")),
    )
    for macs in (256, 1024)
}
# The first has ExecuTorch's own settings.
EXECUTORCH = tuple(
    Comparison(
        "Transformers from ExecuTorch",
        _make_u85(256, mode),
        optimise,
        tables,
        models=TRANSFORMERS,
    )
    for mode, optimise, tables in [
        ("Sram_Only", "Performance", ((CYCLES, ARENA, FILE, SECONDS),)),
        ("Dedicated_Sram_384KB", "Performance", ((CYCLES, SRAM),)),
        ("Shared_Sram", "Size", ((ARENA, CYCLES),)),
    ]
)
STANDARD = {
    "u55": (DEFAULTS, U65, SIZE, RECURRENT),
    "u85": tuple(comparison for pair in _U85.values() for comparison in pair),
    "executorch": EXECUTORCH,
}


@dataclass(frozen=True)
class Goal:
    """The most that Carina ÷ Vela should be, in the geometric mean and for each model."""

    title: str
    comparison: Comparison
    metric: Metric
    mean: float | None
    each: float | None


GOALS = (
    Goal("Defaults: cycles", DEFAULTS, CYCLES, 0.75, 1.02),
    Goal("Defaults: arena", DEFAULTS, ARENA, 0.75, 1.02),
    Goal("Defaults: file", DEFAULTS, FILE, 0.95, 1.10),
    Goal("Ethos-U65: cycles", U65, CYCLES, 0.80, 1.02),
    Goal("Size: arena", SIZE, ARENA, 0.55, 1.02),
    Goal("Size: cycles", SIZE, CYCLES, 1.00, 1.35),
    Goal("Compile time", DEFAULTS, SECONDS, 0.50, 1.50),
    Goal("Recurrent, in 200,000 bytes: cycles", RECURRENT, CYCLES, None, 0.33),
    Goal("In Vela's SRAM: cycles", DEFAULTS, GRANTED, None, None),
    *(
        goal
        for macs, (speed, size) in _U85.items()
        for goal in (
            Goal(f"Ethos-U85-{macs}: cycles", speed, CYCLES, 0.85, 1.03),
            Goal(f"Ethos-U85-{macs}, Size: arena", size, ARENA, 0.55, 1.02),
            Goal(f"Ethos-U85-{macs}: file", speed, FILE, 1.00, 1.10),
            Goal(f"Ethos-U85-{macs}: compile time", speed, SECONDS, 0.50, 1.50),
        )
    ),
)


def judge(goal: Goal, ratios: Mapping[str, float]) -> list[str]:
    """A row of the table of goals, from each model's ratio as the tables show it."""
    ratios = {name: round(ratio, 3) for name, ratio in ratios.items()}
    mean, worst = geometric_mean(ratios.values()), max(ratios, key=ratios.__getitem__)
    beyond = sum(ratio > goal.each for ratio in ratios.values()) if goal.each else 0
    misses = ["the mean"] if goal.mean and mean > goal.mean else []
    misses += [f"{beyond} of {len(ratios)}"] if beyond else []
    verdict = f"no: {', '.join(misses)}" if misses else "yes"
    mean_goal, each_goal = (f"{limit:.2f}" if limit else "" for limit in (goal.mean, goal.each))
    figures = [f"{mean:.3f}", mean_goal, f"{ratios[worst]:.3f}", each_goal]
    return [goal.title, *figures, worst, verdict if goal.each else ""]


def format_goals(results: Mapping[Comparison, Sequence[Row]], markdown: bool) -> str:
    table = [["Carina ÷ Vela", "Mean", "Goal", "Worst", "Goal", "For", "Met"]]
    for goal in GOALS:
        if ratios := counted_ratios(goal.metric, results.get(goal.comparison, ())):
            table.append(judge(goal, ratios))
    return format_rows(table, markdown)
