"""Runs in gdb: prints, at each call of inspect, the members of *shelf as JSON.

Values come from the pretty printers of libstdc++ and of Rust, and from gdb's own
knowledge of Rust's enums. Only their spelling is changed to that of utrace.
"""

import json
import os
import re
import sys
from typing import Any

import gdb


def text_of(shown: Any) -> str:
    if hasattr(shown, "length"):
        return shown.value().string(length=shown.length) if shown.length else ""
    return str(shown)


def fields(value: gdb.Value) -> dict[str, Any]:
    kind = value.type.strip_typedefs()
    return {field.name: plain(value[field]) for field in kind.fields() if field.name and not field.artificial}


def rust_enum(value: gdb.Value) -> dict[str, Any]:
    """gdb resolves the type of a value to one that has only the active variant."""
    active = [field for field in value.type.fields() if not field.artificial][0]
    data = fields(value[active])
    result: dict[str, Any] = {"variant": active.name}
    if data:
        result["value"] = data["__0"] if list(data) == ["__0"] else data
    return result


def printed(value: gdb.Value, printer: Any) -> Any:
    name = re.sub(r"__cxx11::|<.*", "", value.type.strip_typedefs().unqualified().name).split("::")[-1]
    hint = printer.display_hint() if hasattr(printer, "display_hint") else None
    if hint == "string":
        return text_of(printer.to_string())
    if not hasattr(printer, "children"):
        return plain(printer.to_string())
    children = list(printer.children())
    values = [plain(child) if isinstance(child, gdb.Value) else child for _, child in children]
    if name in ("unique_ptr", "shared_ptr"):
        return values[0]
    if name == "optional":
        return {"variant": "optional", "value": values[0]} if values else {"variant": "nullopt"}
    if name == "variant":
        kind = re.sub(r"<.*|basic_", "", str(children[0][1].type.strip_typedefs())).split("::")[-1]
        return {"variant": kind} if kind == "monostate" else {"variant": kind, "value": values[0]}
    if name in ("Rc", "Arc"):
        return dict(zip([label for label, _ in children], values))
    if hint == "map":
        entries = [{"key": key, "value": item} for key, item in zip(values[::2], values[1::2])]
        return {"size": len(entries), "entries": entries}
    return values


def is_rust_enum(kind: gdb.Type) -> bool:
    return gdb.current_language() == "rust" and any(field.artificial for field in kind.fields())


def plain(value: gdb.Value) -> Any:
    kind = value.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_PTR:
        return "an address" if int(value) else "0x0"
    if kind.code == gdb.TYPE_CODE_STRUCT:
        if is_rust_enum(kind):
            return rust_enum(value)
        printer = gdb.default_visualizer(value)
        # Rust 1.63 has no printer for it yet.
        if kind.name.endswith("::NonZeroU32"):
            return plain(value["__0"])
        # That of std::pair, and Rust's for any struct, add nothing.
        if printer and not re.search("Struct|Tuple", type(printer).__name__):
            return printed(value, printer)
        return fields(value)
    if kind.code == gdb.TYPE_CODE_ENUM:
        return str(value).split("::")[-1]
    return bool(value) if kind.code == gdb.TYPE_CODE_BOOL else int(value)


def main() -> None:
    sys.path.insert(0, os.environ["PRINTERS"])
    if os.environ["FUNCTION"] == "inspect":
        from libstdcxx.v6 import register_libstdcxx_printers

        register_libstdcxx_printers(None)
    else:
        from gdb_lookup import register_printers

        register_printers(gdb.objfiles()[0])
    gdb.execute("break " + os.environ["FUNCTION"], to_string=True)
    gdb.execute("run >/dev/null")
    while gdb.selected_inferior().pid != 0:
        shelf = gdb.parse_and_eval("*shelf")
        print("HIT", json.dumps({name: plain(shelf[name]) for name in os.environ["MEMBERS"].split()}))
        gdb.execute("continue")


main()
