"""Reads a kernel's resources, and the instructions that a work-item executes, from Mesa's listing.

Every branch counts as taken, as it is when one work-item of a wave takes it. A loop's turns come
from its counter in Mesa's intermediate code; one that starts where the work-item says starts at 0.
"""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field

COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "ge": operator.ge,
    "lt": operator.lt,
    "eq": operator.eq,
    "ne": operator.ne,
}


@dataclass(frozen=True)
class Resources:
    registers: int
    spills: int
    private_bytes: int
    occupancy: float


@dataclass(frozen=True)
class Instruction:
    count: int
    # The position to which it may branch.
    target: int | None = None


def _number(pattern: str, listing: str) -> int:
    """Each kernel is compiled twice, and the second is what runs."""
    return int(re.findall(pattern, listing)[-1])


def read_resources(listing: str) -> Resources:
    private = _number(r"PRIVATE (\d+)", listing)
    if "spills:fills" in listing:
        spills = _number(r"(\d+):\d+ spills:fills", listing)
        threads = _number(r"(\d+) threads", listing)
        return Resources(_number(r"(\d+) registers used", listing), spills, private, threads / 2)
    spills = len(re.findall(r"\bstp\.", listing.rpartition("Native code")[2]))
    waves = _number(r"(\d+) max_waves", listing)
    return Resources(4 * _number(r"(\d+) full", listing), spills, private, waves / 16)


def _read_valhall(listing: str) -> list[Instruction]:
    code = listing.rpartition("MESA_SHADER_KERNEL shader:")[0].rpartition("\n}")[2]
    lines = re.findall(r"^ +[A-Z].*", code, re.MULTILINE)
    return [
        Instruction(1, index + 1 + int(line.rpartition("offset:")[2]) if "BRANCH" in line else None)
        for index, line in enumerate(lines)
    ]


def _read_ir3(listing: str) -> list[Instruction]:
    """The preamble runs once for a launch, and is left out."""
    code = listing.rpartition("Native code")[2].rpartition("shpe\n")[2]
    lines: list[str] = []
    labels = {}
    for line in re.findall(r"^MESA: info: ([^;@\s].*)", code, re.MULTILINE):
        if line.endswith(":"):
            labels[line[:-1]] = len(lines)
        elif not lines or not lines[-1].endswith("end"):
            lines.append(line)
    return [
        Instruction(
            1 + sum(map(int, re.findall(r"\((?:rpt|nop)(\d)\)", line))),
            next((labels[label] for label in re.findall(r"#(l\d+)", line)), None),
        )
        for line in lines
    ]


@dataclass(frozen=True)
class Scalar:
    """One component of a value in the intermediate code, where counters may share a vector."""

    definition: str
    component: int
    definitions: dict[str, str] = field(compare=False)

    @property
    def name(self) -> str:
        return self.definition.split()[0]

    def operands(self) -> list["Scalar"]:
        found = re.findall(r"(%\d+)(?:\.(\w+))?", self.definition)
        component = self.component
        if self.name.startswith("vec"):
            found, component = [found[component]], 0
        return [
            Scalar(
                self.definitions[value],
                "xyzw".index((swizzle or "xyzw")[component]),
                self.definitions,
            )
            for value, swizzle in found
        ]

    def split(self) -> tuple[list["Scalar"], int]:
        """As a sum: its terms that are not constant, and the rest."""
        if self.name == "load_const":
            # Integers in hexadecimal come first, unless only floats are printed.
            values = re.findall(r"\((.*?)\)", self.definition)[0].split(", ")
            bits = int(values[self.component].split()[0], 16)
            return [], (bits + 2**31) % 2**32 - 2**31
        if not self.name.startswith(("iadd", "vec", "mov")):
            return [self], 0
        parts = [operand.split() for operand in self.operands()]
        return [term for terms, _ in parts for term in terms], sum(rest for _, rest in parts)

    def progression(self) -> tuple[int, int]:
        """Its value in a loop's first turn, and its step."""
        terms, first = self.split()
        if not terms:
            return first, 0
        if len(terms) == 1 and terms[0].name == "phi":
            start, following = terms[0].operands()
            again, step = following.split()
            if again == terms:
                return first + start.split()[1], step
        raise ValueError(f"a loop's end depends on {terms[0].definition}")


def _count_turns(loop: str, indent: str, definitions: dict[str, str]) -> int:
    """How often a loop goes back to its start."""
    inner = rf"{indent} {{4}}"
    pattern = rf"^{inner}if (%\d+) {{(.*?)^{inner}}} else {{(.*?)^{inner}}}"
    for condition, *branches in re.findall(pattern, loop, re.MULTILINE | re.DOTALL):
        leaves = ["break" in branch and "loop {" not in branch for branch in branches]
        if any(leaves):
            test = Scalar(definitions[condition], 0, definitions)
            (left, left_step), (right, right_step) = map(Scalar.progression, test.operands())
            compare = COMPARISONS[test.name[1:3]]
            for turn in range(1 << 24):
                if compare(left + turn * left_step, right + turn * right_step) == leaves[0]:
                    return turn
    raise ValueError("a loop has no known end")


def _read_turns(listing: str) -> list[int]:
    """For each loop, in the order of their starts."""
    code = listing.replace("MESA: info: ", "").rpartition("impl main")[2].partition("\n}")[0]
    code = re.sub(r"\b(?:con|div) (loop|if|block)\b", r"\1", code)
    definitions = dict(re.findall(r"(%\d+) = (.*)", code))
    loops = re.findall(r"^(?=(( *)loop {.*?^\2}))", code, re.MULTILINE | re.DOTALL)
    return [_count_turns(loop, indent, definitions) for loop, indent in loops]


def count_executed(listing: str) -> int:
    """Only for Valhall and Adreno, and for loops with constant ends."""
    code = _read_valhall(listing) if "spills:fills" in listing else _read_ir3(listing)
    loops = sorted(
        (instruction.target, -end)
        for end, instruction in enumerate(code)
        if instruction.target is not None and instruction.target <= end
    )
    turns = _read_turns(listing)
    if len(loops) != len(turns):
        raise ValueError(f"the machine code has {len(loops)} loops, expected {len(turns)}")
    times = [1] * len(code)
    for (start, negated), count in zip(loops, turns, strict=True):
        end = -negated
        # The last turn goes only as far as the exit.
        leave = next((at for at in range(start, end) if (code[at].target or 0) > end), end)
        for at in range(start, end + 1):
            times[at] *= count + (at <= leave)
    return sum(instruction.count * count for instruction, count in zip(code, times, strict=True))
