"""Has gdb show Cerune values whole, and go to the line of a runtime error. Load it with `source cerune.py`.

By itself gdb follows no reference within a struct, and shows every variant of an enum within an array.
"""

from collections.abc import Iterator

import gdb


def followed(value: gdb.Value) -> gdb.Value:
    """The string, array or boxed value that `value` refers to, or else itself."""
    if value.type.code != gdb.TYPE_CODE_REF:
        return value
    target = value.referenced_value()
    if target.type.code == gdb.TYPE_CODE_STRUCT and target.type.name is None:
        return target[target.type.fields()[0]]
    return target


class Referred:
    def __init__(self, value: gdb.Value) -> None:
        self.value = value

    def to_string(self) -> gdb.Value:
        return followed(self.value)


class Variant:
    def __init__(self, value: gdb.Value) -> None:
        self.name = str(value["variant"])
        self.payload = value[self.name]

    def to_string(self) -> str:
        return self.name

    def children(self) -> Iterator[tuple[str, gdb.Value]]:
        return ((field.name, self.payload[field]) for field in self.payload.type.fields())


def is_enum(value_type: gdb.Type) -> bool:
    """Only the tag of an enum has an enumeration with no name for its type."""
    if value_type.code != gdb.TYPE_CODE_STRUCT or not value_type.fields():
        return False
    tag = value_type.fields()[0]
    return bool(tag.name == "variant" and tag.type.code == gdb.TYPE_CODE_ENUM and tag.type.name is None)


def printer(value: gdb.Value) -> Referred | Variant | None:
    if value.type.code == gdb.TYPE_CODE_REF:
        return Referred(value)
    return Variant(value) if is_enum(value.type) else None


gdb.pretty_printers.append(printer)


def select_own_frame(_: gdb.StopEvent) -> None:
    """At a runtime error the program pauses within the runtime, which has no source."""
    frame: gdb.Frame | None = gdb.newest_frame()
    is_paused = False
    while frame is not None and frame.find_sal().symtab is None:
        is_paused = is_paused or "rt_stop_" in (frame.name() or "")
        frame = frame.older()
    if is_paused and frame is not None:
        frame.select()
        gdb.execute("frame")


gdb.events.stop.connect(select_own_frame)
