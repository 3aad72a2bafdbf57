"""Figures, their targets, and the table that shows them."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    text: str
    holds: bool


def at_most(value: float, limit: float, unit: str = "") -> Target:
    return Target(f"<= {limit:,}{unit}", value <= limit)


def at_least(value: float, limit: float, unit: str = "") -> Target:
    return Target(f">= {limit:,}{unit}", value >= limit)


@dataclass(frozen=True)
class Row:
    figure: str
    ours: str
    peer: str = ""
    target: Target | None = None

    @property
    def misses(self) -> bool:
        return self.target is not None and not self.target.holds

    def cells(self) -> tuple[str, ...]:
        if self.target is None:
            return (self.figure, self.ours, self.peer, "", "")
        return (self.figure, self.ours, self.peer, self.target.text, "NO" if self.misses else "yes")


def markdown(rows: Sequence[Row]) -> str:
    header = ("Figure", "Ferrule", "Peer", "Target", "Holds")
    lines = [header, *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
