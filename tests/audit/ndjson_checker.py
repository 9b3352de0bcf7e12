"""A stand-in for another kernel. It holds an export to version 3.1.0 of lean4export's format_ndjson.md.

As real ones do, it also refuses a line that is repeated, or that uses what comes later. Of proofs it checks only
`True.intro`, whose type must be the theorem's.
"""

import json
import sys

NAME, LEVEL, EXPR = "in", "il", "ie"
SIGNATURE = {"name": NAME, "levelParams": [NAME], "type": EXPR}
BINDER = {
    "name": NAME,
    "type": EXPR,
    "body": EXPR,
    "binderInfo": {"default", "implicit", "strictImplicit", "instImplicit"},
}
BODY = SIGNATURE | {"value": EXPR, "all": [NAME]}
MEMBER = SIGNATURE | {"numParams": int, "isUnsafe": bool}
TYPE = MEMBER | {
    "numIndices": int,
    "all": [NAME],
    "ctors": [NAME],
    "numNested": int,
    "isRec": bool,
    "isReflexive": bool,
}
CONSTRUCTOR = MEMBER | {"induct": NAME, "cidx": int, "numFields": int}
RULE = {"ctor": NAME, "nfields": int, "rhs": EXPR}
RECURSOR = MEMBER | {"all": [NAME], "numIndices": int, "numMotives": int, "numMinors": int, "rules": [RULE], "k": bool}
FIELDS = {
    "str": (NAME, {"pre": NAME, "str": str}),
    "num": (NAME, {"pre": NAME, "i": int}),
    "succ": (LEVEL, LEVEL),
    "max": (LEVEL, [LEVEL]),
    "imax": (LEVEL, [LEVEL]),
    "param": (LEVEL, NAME),
    "bvar": (EXPR, int),
    "sort": (EXPR, LEVEL),
    "const": (EXPR, {"name": NAME, "us": [LEVEL]}),
    "app": (EXPR, {"fn": EXPR, "arg": EXPR}),
    "lam": (EXPR, BINDER),
    "forallE": (EXPR, BINDER),
    "letE": (EXPR, {"name": NAME, "type": EXPR, "value": EXPR, "body": EXPR, "nondep": bool}),
    "proj": (EXPR, {"typeName": NAME, "idx": int, "struct": EXPR}),
    "natVal": (EXPR, str),
    "strVal": (EXPR, str),
    "axiom": (None, SIGNATURE | {"isUnsafe": bool}),
    "def": (None, BODY | {"hints": ("opaque", "abbrev", {"regular": int}), "safety": {"safe"}}),
    "opaque": (None, BODY | {"isUnsafe": bool}),
    "thm": (None, BODY),
    "quot": (None, SIGNATURE | {"kind": {"type", "ctor", "lift", "ind"}}),
    "inductive": (None, {"types": [TYPE], "ctors": [CONSTRUCTOR], "recs": [RECURSOR]}),
}
"""For each kind of line: the table that it adds to, and the shape of its value."""


class Export:
    def __init__(self):
        self.tables = {NAME: [""], LEVEL: [None], EXPR: []}
        self.kinds, self.declared = set(), {}
        self._seen, self._types, self._mentioned = set(), {}, set()

    def _fits(self, value, shape):
        match shape:
            case "in" | "il" | "ie":
                return type(value) is int and 0 <= value < len(self.tables[shape])
            case list([item]):
                return type(value) is list and all(self._fits(each, item) for each in value)
            case tuple():
                return any(self._fits(value, choice) for choice in shape)
            case dict():
                is_alike = type(value) is dict and value.keys() == shape.keys()
                return is_alike and all(self._fits(value[key], shape[key]) for key in shape)
            case set():
                return value in shape
            case str():
                return value == shape
        return type(value) is shape

    def add(self, line):
        (kind,) = line.keys() - self.tables.keys()
        (table, shape), value, names = FIELDS[kind], line[kind], self.tables[NAME]
        key = kind, repr(value)
        assert self._fits(value, shape) and key not in self._seen, line
        self._seen.add(key)
        self.kinds.add(kind)
        if table is None:
            return self._declare(kind, value)
        assert line[table] == len(self.tables[table]), line
        if table == NAME:
            return names.append(f"{names[value['pre']]}.{value.get('str', value.get('i'))}".lstrip("."))
        if kind == "const":
            self._mentioned.add(names[value["name"]])
        return self.tables[table].append(line)

    def _declare(self, kind, value):
        for constant in [*value["types"], *value["ctors"], *value["recs"]] if kind == "inductive" else [value]:
            name = self.tables[NAME][constant["name"]]
            assert name not in self.declared, name
            self.declared[name], self._types[constant["name"]] = kind, constant["type"]
        assert self._mentioned <= self.declared.keys(), self._mentioned - self.declared.keys()
        self._mentioned.clear()
        proof = self.tables[EXPR][value["value"]].get("const") if kind == "thm" else None
        if proof and self.tables[NAME][proof["name"]] == "True.intro":
            assert self._types[proof["name"]] == value["type"], "ill-typed"


def read(path):
    export = Export()
    with open(path, encoding="utf-8") as file:
        meta = json.loads(file.readline())["meta"]
        assert meta["format"] == {"version": "3.1.0"}
        assert (meta["exporter"].keys(), meta["lean"].keys()) == ({"name", "version"}, {"githash", "version"})
        for line in file:
            export.add(json.loads(line))
    return export


if __name__ == "__main__":
    read(sys.argv[1])
