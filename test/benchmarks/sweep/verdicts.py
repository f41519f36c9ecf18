"""Judges one network in one setting, and says why Carina lost."""

from collections import Counter
from dataclasses import dataclass, field

from benchmarks.goals import ARENA, CYCLES, FILE, GOALS, SECONDS, STANDARD, Comparison, Goal
from benchmarks.measuring import Report, find_extra_cpu_operators
from carina_testing.comparison import Row

# Vela's time is unknown, since it runs in batches.
JUDGED = tuple(
    g for g in GOALS if g.comparison in STANDARD["u55"] and g.mean and g.metric != SECONDS
)


@dataclass
class Verdict:
    name: str
    comparison: Comparison
    carina: Report = field(default_factory=dict)
    vela: Report = field(default_factory=dict)
    # The message, if Carina wrote no file.
    refusal: str = ""
    is_vela_exact: bool = True

    @property
    def excuse(self) -> str:
        """Why the figures cannot be compared, if so. They then make no win."""
        if self.refusal:
            return "Carina fails"
        if not self.vela:
            return "Vela writes no file that can be timed"
        if extra := find_extra_cpu_operators(self.carina, self.vela):
            return f"Carina leaves {', '.join(extra)} to the CPU"
        if extra := find_extra_cpu_operators(self.vela, self.carina):
            return f"Vela leaves {', '.join(extra)} to the CPU"
        return "" if self.vela["is_legal"] else "Vela's stream breaks the simulator's rules"

    @property
    def row(self) -> Row:
        return Row(self.name, self.carina, self.vela)

    @property
    def missed_goals(self) -> list[Goal]:
        """None if Vela's figures leave out some of the work."""
        if self.refusal or not self.vela or find_extra_cpu_operators(self.vela, self.carina):
            return []
        goals = (goal for goal in JUDGED if goal.comparison == self.comparison)
        return [g for g in goals if g.each and (self.row.ratio(g.metric) or 0) > g.each]

    @property
    def is_loss(self) -> bool:
        return self.excuse.startswith("Carina") or bool(self.missed_goals)

    def explain(self) -> str:
        notes = [self.excuse, "" if self.is_vela_exact else "Vela's results are not TFLite's"]
        lines = ["; ".join([f"{self.name}, {self.comparison.title}", *filter(None, notes)])]
        lines += [f"  {line}" for line in self.refusal.splitlines()]
        for goal in self.missed_goals:
            keys = filter(None, (goal.metric.key, goal.metric.second_key))
            key = max(keys, key=lambda key: self.carina[key] / self.vela[key])
            ratio = self.row.ratio(goal.metric)
            lines.append(f"  {key} {ratio:.3f}: {self.carina[key]:,} against {self.vela[key]:,}")
            describe = {CYCLES: _describe_time, ARENA: _describe_peak, FILE: _describe_file}
            for who, report in (("Carina", self.carina), ("Vela", self.vela)):
                lines.append(f"    {who}: {describe[goal.metric](report)}")
        return "\n".join(lines)


def _describe_time(report: Report) -> str:
    cycles: Counter[str] = Counter()
    for operator in report.get("operators", ()):
        cycles[f"{operator['work']} ({operator['bound']})"] += operator["cycles"]
    counts = f"{report['kernel_operations']} operations, {report['dma_transfers']} transfers"
    return "; ".join([counts, *(f"{n:,} in {work}" for work, n in cycles.most_common(3))])


def _describe_peak(report: Report) -> str:
    if not report.get("regions"):
        return "unknown"
    arena = report["regions"][0]
    alive = [b for b in arena["buffers"] if b["from"] <= arena["peak_cycle"] <= b["to"]]
    alive.sort(key=lambda buffer: -buffer["bytes"])
    return "; ".join(f"{buffer['bytes']:,} for {buffer['name']}" for buffer in alive[:4])


def _describe_file(report: Report) -> str:
    return f"{report['constant_bytes']:,} of constants, {report['command_bytes']:,} of commands"
