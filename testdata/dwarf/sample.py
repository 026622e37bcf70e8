"""Runs in gdb: prints seeded (line, variable) pairs, and where gdb finds each."""

import json
import os
import random
import re
from typing import Iterator

import gdb

VECTOR = re.compile(r"\$([xyz]mm|st)\d")
RANGE = re.compile(r"^\s*Range (0x[0-9a-f]+)-(0x[0-9a-f]+): ", re.MULTILINE)
PER_LINE = 3


def variables(block: gdb.Block) -> Iterator[str]:
    """Yields the names in scope, up to the innermost function's parameters."""
    while True:
        yield from (symbol.name for symbol in block if symbol.is_variable or symbol.is_argument)
        if block.function is not None:
            return
        block = block.superblock


def descriptions(pc: int) -> dict[str, str]:
    text = gdb.execute(f"info scope *{pc:#x}", to_string=True)
    found: dict[str, str] = {}
    for part in re.split(r"^Symbol ", text, flags=re.MULTILINE)[1:]:
        name, _, description = part.partition(" is ")
        found.setdefault(name, description)
    return found


def classify(description: str, pc: int) -> str:
    if description.startswith("multi-location"):
        parts = RANGE.split(description)[1:]
        ranges = zip(parts[::3], parts[1::3], parts[2::3])
        description = next((text for start, end, text in ranges if int(start, 16) <= pc < int(end, 16)), "optimized out")
    if description.startswith("optimized out"):
        return "optimized out"
    if VECTOR.search(description):
        return "vector"
    return "entry value" if re.search("entry_value|parameter_ref", description) else "located"


def function_of(block: gdb.Block) -> gdb.Symbol | None:
    while block is not None and block.function is None:
        block = block.superblock
    return block.function if block is not None else None


def main() -> None:
    generator = random.Random(1)
    text = re.search(r"(0x\w+) - (0x\w+) is \.text\n", gdb.execute("info files", to_string=True))
    assert text is not None
    seen: set[tuple[str, int]] = set()
    located = 0
    while located < int(os.environ["PAIRS"]):
        address = generator.randrange(int(text[1], 16), int(text[2], 16))
        place = gdb.find_pc_line(address)
        if place.symtab is None or not place.symtab.filename.endswith(".c") or (place.symtab.filename, place.line) in seen:
            continue
        seen.add((place.symtab.filename, place.line))
        try:
            stops = [s.pc for s in gdb.decode_line(f"{place.symtab.filename}:{place.line}")[1] if s.line == place.line]
            pc = min(stops, key=lambda stop: abs(stop - address))
            known = descriptions(pc)
        except (gdb.error, ValueError):
            continue  # gdb finds no statement on the line, or cannot describe a variable
        block = gdb.block_for_pc(pc)
        function = function_of(block)
        # At an inlined call gdb describes the callee, to which the line does not belong.
        if function is None or function.symtab.filename != place.symtab.filename or function.line > place.line:
            continue
        names = sorted((set(variables(block)) & known.keys()) - {"__PRETTY_FUNCTION__", "__func__"})
        for name in generator.sample(names, min(PER_LINE, len(names))):
            where = classify(known[name], pc)
            located += where == "located"
            pair = {"File": place.symtab.filename, "Line": place.line, "Address": pc, "Name": name, "Where": where}
            print("PAIR", json.dumps(pair))


main()
