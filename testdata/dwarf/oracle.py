"""Runs in gdb: prints, for each hit of some breakpoints, values as JSON.

The file named by $REQUEST holds [{"Location": ..., "Values": [...]}, ...].
"""

import json
import os
from typing import Any

import gdb

MAX_HITS = int(os.environ.get("MAX_HITS", "1000"))


def is_char(kind: gdb.Type) -> bool:
    return kind.strip_typedefs().unqualified().name == "char"


def members(value: gdb.Value) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for field in value.type.strip_typedefs().fields():
        if field.name is None:
            result.update(members(value[field]))
        elif hasattr(field, "bitpos") and not field.artificial:
            result[field.name] = plain(value[field])
    return result


def plain(value: gdb.Value) -> Any:
    """Returns what utrace's JSON should hold, with None for no value."""
    kind = value.type.strip_typedefs()
    try:
        if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            return plain(value.referenced_value())
        if kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
            return members(value)
        if kind.code == gdb.TYPE_CODE_ARRAY and not is_char(kind.target()):
            return [plain(value[i]) for i in range(min(kind.range()[1] + 1, 32))]
        if value.is_optimized_out or "synthetic pointer" in value.format_string(max_elements=1):
            return None
        if kind.code in (gdb.TYPE_CODE_ARRAY, gdb.TYPE_CODE_PTR) and is_char(kind.target()):
            return value.string(errors="backslashreplace").split("\0")[0]
        if kind.code == gdb.TYPE_CODE_PTR:
            return hex(int(value))
        if kind.code == gdb.TYPE_CODE_ENUM:
            names = [field.name for field in kind.fields() if field.enumval == int(value)]
            return names[0].split("::")[-1] if names else int(value)
        if kind.code == gdb.TYPE_CODE_BOOL:
            return bool(value)
        return float(value) if kind.code == gdb.TYPE_CODE_FLT else int(value)
    except gdb.error:
        return None


def evaluate(expression: str) -> Any:
    try:
        return plain(gdb.parse_and_eval(expression))
    except gdb.error:
        return None


class Probe(gdb.Breakpoint):
    def __init__(self, number: int, location: str, expressions: list[str]) -> None:
        super().__init__(location)
        self.probe, self.expressions, self.hits = number, expressions, 0

    def stop(self) -> bool:
        self.hits += 1
        if self.hits > MAX_HITS:
            return True
        values = {expression: evaluate(expression) for expression in self.expressions}
        print("HIT", json.dumps({"Probe": self.probe, "Values": values}))
        return False


def main() -> None:
    with open(os.environ["REQUEST"], encoding="utf-8") as file:
        requests = json.load(file)
    if "WRAPPER" in os.environ:
        gdb.execute("set exec-wrapper " + os.environ["WRAPPER"])
    gdb.execute("break main", to_string=True)
    gdb.execute("run")
    gdb.execute("delete")
    probes = [Probe(i, request["Location"], request["Values"] or []) for i, request in enumerate(requests)]
    while gdb.selected_inferior().pid != 0:
        gdb.execute("continue")
        for probe in probes:
            if probe.is_valid() and probe.hits > MAX_HITS:
                probe.delete()


main()
