"""The statements and proofs that are timed. No two files are alike, so no cache can answer one."""

import itertools
import random

_serial = itertools.count()
_LEMMAS = 24
_DEFINITIONS = 12


def new_number():
    return next(_serial)


def claim(n):
    return f"(a b : Nat) : a + b + {n} = b + (a + {n})"


def state(bench, count):
    """Writes that many statements, and gives their numbers."""
    numbers = [next(_serial) for _ in range(count)]
    for n in numbers:
        bench.write(f"Theorems/Thm_t{n}.lean", f"theorem t{n} {claim(n)} := by sorry\n")
    return numbers


def fresh_sets(pool, count, size=3):
    return random.Random(next(_serial)).sample(list(itertools.combinations(pool, size)), count)


def lemmas(bench):
    return state(bench, _LEMMAS)


def proof(n, uses):
    """A short proof: it takes one fact from each statement that it imports, and ends in `omega`."""
    imports = "".join(f"import Theorems.Thm_t{k}\n" for k in uses)
    steps = "".join(f"  have h{k} := t{k} a b\n" for k in uses)
    return imports, f"theorem solution {claim(n)} := by\n{steps}  omega\n"


def term_proof(n, uses):
    """The same as a term, which leaves little but the cost of a file."""
    imports = "".join(f"import Theorems.Thm_t{k}\n" for k in uses)
    steps = "".join(f"  have _h{k} := t{k} a b\n" for k in uses)
    return imports, f"theorem solution {claim(n)} :=\n{steps}  Nat.add_comm b a ▸ Nat.add_assoc b a _\n"


def large_proof(n, uses, depth=16):
    """A proof with a balanced term of 2 ** depth different leaves, which a short program builds."""
    imports, ending = term_proof(n, uses)
    bulk = f"""import Lean
open Lean in
def bulk : Nat → Nat → Expr
  | 0, k => mkRawNatLit k
  | d + 1, k => mkApp2 (mkConst ``Nat.add) (bulk d (2 * k)) (bulk d (2 * k + 1))
open Lean in
run_meta addDecl <| .thmDecl {{
  name := `large, levelParams := [], type := mkConst ``True
  value := .app (.lam `x (mkConst ``Nat) (mkConst ``True.intro) .default) (bulk {depth} {n}) }}
"""
    return imports + bulk, ending.replace(":=\n", ":=\n  have _used := large\n", 1)


def with_holes(n, holes):
    steps = "".join(f"  have h{k} : a ≤ a + b + {k} := by sorry\n" for k in holes)
    used = "".join(f"  refine (fun (_ : a ≤ a + b + {k}) h => h) h{k} ?_\n" for k in holes)
    return f"theorem solution {claim(n)} := by\n{steps}{used}  omega\n"


def definitions(bench):
    numbers = [next(_serial) for _ in range(_DEFINITIONS)]
    for k in numbers:
        bench.write(
            f"Definitions/Def_D{k}.lean",
            f"structure Box{k} where\n  val : Nat\n"
            f"instance : Add Box{k} := ⟨fun a b => ⟨a.val + b.val⟩⟩\n"
            f"def depth{k} : Nat → Nat\n  | 0 => 0\n  | n + 1 => depth{k} n + 1\n"
            f'notation "box{k}[" n "]" => Box{k}.mk n\n'
            f"@[simp] theorem val_add{k} (a b : Box{k}) : (a + b).val = a.val + b.val := rfl\n",
        )
    return numbers


def proof_with_definitions(n, uses):
    imports = "".join(f"import Definitions.Def_D{k}\n" for k in uses)
    steps = "".join(f"  have h{k} : (box{k}[a] + box{k}[b]).val = a + b := by simp\n" for k in uses)
    return imports, f"theorem solution {claim(n)} := by\n{steps}  omega\n"


def many_lemmas(n, size):
    """About `size` bytes of lemmas, each used by the next."""
    lines, total = ["theorem l0 (a b : Nat) : a + b = b + a := Nat.add_comm a b\n"], 0
    while total < size:
        k = len(lines)
        lines.append(
            f"theorem l{k} (a b : Nat) : a + b = b + a := by\n"
            f"  have step : a + {k} = {k} + a := l{k - 1} a {k}\n  exact l{k - 1} a b\n"
        )
        total += len(lines[-1])
    return "".join(lines) + f"theorem solution {claim(n)} := by\n  have := l{len(lines) - 1} a b\n  omega\n"


def hard(n, steps):
    """Work for both the elaborator and the kernel."""
    goals = "".join(
        f"theorem h{k} (x y z : Nat) (h : x % 7 = {k % 7}) (h' : y = 7 * z + x + {7 * k}) (h'' : z / 3 ≤ x) :\n"
        f"    (y - x) % 7 = 0 ∧ min y x = x ∧ z ≤ 3 * x + 2 := by omega\n"
        for k in range(steps)
    )
    return goals + f"theorem solution {claim(n)} := by omega\n"
