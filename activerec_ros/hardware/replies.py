"""Parses the lines that GRBL and Marlin send. A garbled line is no reply."""

import re
from dataclasses import dataclass, field
from typing import Literal

from activerec_ros.core.wiring import AXIS_LETTERS

Kind = Literal["ok", "error", "alarm", "reset", "position", "setting", "busy", "other"]
_NUMBER = r"-?\d{1,9}(?:\.\d+)?"
_GRBL_STATUS = re.compile(
    rf"<(\w+)(?::\d+)?\|(?:[^|]*\|)*?[MW]Pos:({_NUMBER}(?:,{_NUMBER})*)(?:\|[^<>]*)?>"
)


@dataclass(frozen=True)
class Reply:
    kind: Kind
    text: str = ""
    """An error's code or words, GRBL's state, or a setting's name."""
    values: dict[str, float] = field(default_factory=dict)
    """Positions by axis letter, or a setting's value by its name."""


def parse_grbl(line: str) -> Reply:
    if line == "ok":
        return Reply("ok")
    if match := _GRBL_STATUS.fullmatch(line):
        positions = zip(AXIS_LETTERS, map(float, match[2].split(",")), strict=False)
        return Reply("position", match[1], dict(positions))
    if match := re.fullmatch(r"(error|ALARM):\s*(.+)", line):
        return Reply("error" if match[1] == "error" else "alarm", match[2])
    if match := re.fullmatch(rf"(\$\d+)=({_NUMBER})", line):
        return Reply("setting", match[1], {match[1]: float(match[2])})
    return Reply("reset" if re.search(r"Grbl(HAL)? \d+\.\d", line) else "other")


def parse_marlin(line: str) -> Reply:
    if re.match(r"ok( |$)", line):
        return Reply("ok")
    if re.match(rf"X: ?{_NUMBER} ", line):
        words = re.findall(rf"([A-Z]): ?({_NUMBER})(?!\S)", line.partition("Count")[0])
        return Reply("position", values={letter: float(number) for letter, number in words})
    if line.startswith("!!") or re.match(r"Error:.*(halted|stopped|kill)", line):
        return Reply("alarm", line)
    if re.match(r"Error:|echo: ?(Unknown command|Home .*first)", line, re.IGNORECASE):
        return Reply("error", line)
    if "busy:" in line:
        return Reply("busy")
    return Reply("reset" if line.endswith("start") and len(line) < 12 else "other")
