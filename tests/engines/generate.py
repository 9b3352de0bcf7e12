"""Random workspaces, in which what a file sees depends on what it imports and in what order."""

from dataclasses import dataclass

SHARED = """\
module
@[expose] public section
class Pick where
  n : Nat
instance (priority := low) : Pick := ⟨0⟩
def pick [p : Pick] : Nat := p.n
opaque tag : Nat → Nat
declare_syntax_cat shade
syntax "which%" : term
macro_rules | `(which%) => `(0)
"""
NAMESPACES = ["A", "B", "A.C"]

# Each feature is a declaration, and the commands that show what became of it. {k} is unique.
FEATURES = [
    ("def v{k} : Nat := {k}", ["#check v{k}", "#eval {ns}.v{k}", "example : {ns}.v{k} = {k} := by simp [{ns}.v{k}]"]),
    ("protected def p{k} : Nat := {k}", ["#check p{k}", "#check {ns}.p{k}"]),
    ("private def q{k} : Nat := {k}", ["#check {ns}.q{k}", "def {ns}.q{k} := 0"]),
    ("instance i{k} : Pick := ⟨{k}⟩", ["#check {ns}.i{k}"]),
    ("scoped instance i{k} : Pick := ⟨{k}⟩", ["open scoped {ns} in #synth Pick"]),
    ("local instance i{k} : Pick := ⟨{k}⟩", ["#check {ns}.i{k}"]),
    ("instance (priority := high) i{k} : Pick := ⟨{k}⟩", ["#eval pick"]),
    ("@[simp] theorem s{k} (n : Nat) : tag n + {k} = {k} + tag n := by omega", ["example : tag 1 + {k} = {k} + tag 1 := by simp?"]),
    ("def w{k} (n : Nat) := n + {k}\n@[scoped simp] theorem s{k} : w{k} 0 = {k} := by simp [w{k}]", ["example : {ns}.w{k} 0 = {k} := by simp"]),
    ("@[simp] def r{k} : Nat → Nat\n  | 0 => {k}\n  | n + 1 => r{k} n", ["example : {ns}.r{k} 1 = {k} := by simp?", "#check {ns}.r{k}.eq_2", "#check {ns}.r{k}.induct"]),
    ("@[grind] def g{k} (n : Nat) := n + {k}", ["example : {ns}.g{k} 1 = {k} + 1 := by grind"]),
    ('notation "N{k}" => ({k} : Nat)', ["#eval N{k}"]),
    ('scoped notation "S{k}" => ({k} : Nat)', ["#eval S{k}", "open {ns} in #eval S{k}"]),
    ('local notation "L{k}" => ({k} : Nat)', ["#eval L{k}"]),
    ('infixl:65 " +{k} " => Nat.add', ["#check Nat.add 1 2"]),
    ("macro_rules | `(which%) => `({k})", []),
    ('syntax "shade{k}" : shade\nmacro "show{k} " shade : term => `({k})', ["#eval show{k} shade{k}"]),
    ('macro "finish{k}" : tactic => `(tactic| omega)', ["example (a : Nat) : a ≤ a + {k} := by finish{k}"]),
    ("def e{k} : Nat := {k}\nend {ns}\nexport {ns} (e{k})\nnamespace {ns}", ["#check e{k}"]),
    ("class K{k} (α : Type) (β : outParam Type) where\n  x : α → β\ninstance : K{k} Nat Bool := ⟨(· = 0)⟩", ["#check {ns}.K{k}.x (1 : Nat)"]),
    ("@[ext] structure T{k} where\n  x : Nat := {k}\n  deriving Repr, DecidableEq", ["#eval ({{}} : {ns}.T{k})", "example (a b : {ns}.T{k}) (h : a.x = b.x) : a = b := by ext; exact h"]),
    ("@[irreducible] def h{k} : Nat := {k}", ["example : {ns}.h{k} = {k} := rfl"]),
    ("/-- About {k}. -/\n@[deprecated pick (since := \"now\")] def d{k} := {k}", ["#check {ns}.d{k}"]),
]  # fmt: skip
ALWAYS = ["#synth Pick", "#eval pick", "#eval which%", "#check A.C", "open A.C in #synth Pick"]


@dataclass
class Generated:
    files: dict[str, str]
    modules: list[str]
    probes: list[str]
    for_modules: list[str]
    """The modules that a `module` can import."""


def _body(random, serial, probes, count):
    namespace = random.choice(NAMESPACES)
    lines = [f"namespace {namespace}"]
    for declaration, shows in random.sample(FEATURES, count):
        fields = {"k": next(serial), "ns": namespace}
        lines.append(declaration.format(**fields))
        probes += [probe.format(**fields) for probe in shows]
    return "\n".join([*lines, f"end {namespace}", ""])


def header(random, modules, most):
    return "".join(
        f"import {module}\n" for module in random.sample(modules, random.randint(0, min(most, len(modules))))
    )


def module_header(random, modules):
    forms = ["import", "public import"] * 3 + ["meta import", "public meta import", "import all"]
    lines = [f"{random.choice(forms)} {module}\n" for module in random.sample(modules, min(3, len(modules)))]
    return "module\npublic import Lib.Shared\n" + "".join(lines)


def generate(random, serial):
    made = Generated({"Lib/Shared.lean": SHARED}, ["Lib.Shared"], [], [])

    def add(module, text):
        made.files[module.replace(".", "/") + ".lean"] = text
        made.modules.append(module)

    for n in range(2):
        add(f"Lib.L{n}", "import Lib.Shared\n" + _body(random, serial, made.probes, 4))
    for module in ("Lib.M0", "Lib.M1", "Definitions.Def_M0", "Definitions.Def_M1", "Definitions.Def_M2"):
        body = _body(random, serial, made.probes, 3)
        add(module, module_header(random, made.for_modules) + "@[expose] public section\n" + body)
        made.for_modules.append(module)
    for n in range(5):
        add(
            f"Definitions.Def_D{n}",
            header(random, made.modules, 2) + "import Lib.Shared\n" + _body(random, serial, made.probes, 5),
        )
    for n in range(3):
        namespace, modifier = random.choice(NAMESPACES), random.choice(["", "protected ", "@[simp] "])
        text = f"import Lib.Shared\nnamespace {namespace}\n{modifier}theorem t{n} : tag {n} = pick := sorry\n"
        add(f"Theorems.Thm_{namespace.replace('.', '_')}_t{n}", header(random, made.modules, 2) + text)
        made.probes += [
            f"open {namespace} in #check t{n}",
            f"#print axioms {namespace}.t{n}",
            f"example : tag {n} = pick := by simp",
        ]
    return made
