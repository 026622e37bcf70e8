"""Runs the program in gdb, and prints a line of JSON for each stop: its frames.

gdb infers frames that tail calls have left no trace of; those are left out.
"""

import json

import gdb


def frames() -> list[dict[str, object]]:
    found: list[dict[str, object]] = []
    inlined: list[dict[str, object]] = []
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame is not None:
        place = frame.find_sal()
        entry: dict[str, object] = {
            "function": "[signal]" if frame.type() == gdb.SIGTRAMP_FRAME else frame.name(),
            "file": place.symtab.filename if place.symtab else "",
            "line": place.line,
            "inlined": frame.type() == gdb.INLINE_FRAME,
        }
        inlined.append(entry)
        if frame.type() != gdb.INLINE_FRAME:
            found += [] if frame.type() == gdb.TAILCALL_FRAME else inlined
            inlined = []
        frame = frame.older()
    return found


gdb.execute("set backtrace past-main on")
gdb.execute("handle SIGUSR1 nostop noprint pass")
gdb.execute("run")
while gdb.selected_inferior().pid:
    print(json.dumps({"stack": frames()}))
    gdb.execute("continue")
