"""A workspace whose library, `Base`, is about to change."""

import json


def with_library(space, library, definitions, statements):
    """Each file imports `Base`. A statement is the type of a theorem, after any lines of imports."""
    space.write("Base.lean", library)
    space.write("lakefile.toml", (space.root / "lakefile.toml").read_text() + '\n[[lean_lib]]\nname = "Base"\n')
    for name, text in definitions.items():
        space.write(f"Definitions/Def_{name}.lean", f"import Base\n{text}\n")
    for name, text in statements.items():
        header, _, type = text.rpartition("\n")
        space.write(f"Theorems/Thm_{name}.lean", f"import Base\n{header}\ntheorem {name} : {type} := sorry\n")
    refused = space.sync().refused
    assert not refused, refused
    return space


def locked_meanings(space):
    lines = map(json.loads, space.workspace.lock_file.read_text().splitlines())
    return {line["name"]: line["meaning"] for line in lines if "meaning" in line}


def accepted(result):
    return {change.name: change.accepted for change in result.changed_statements}
