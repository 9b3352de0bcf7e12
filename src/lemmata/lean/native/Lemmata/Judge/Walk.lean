import Lean.Environment
import Lean.Util.PtrSet
import Lemmata.Export.Format

/-!
Trusted: finds every axiom that some terms rest on. Lean's `collectAxioms` reads tables that a file
can write, and `getUsedConstants` has missed the type names in projections, so neither is used.
-/

namespace Lemmata
open Lean

private unsafe def constantsInImpl (terms : Array Expr) : Array Name := Id.run do
  let mut seen : PtrSet Expr := mkPtrSet
  let mut found := #[]
  let mut todo := terms
  while !todo.isEmpty do
    let e := todo.back!
    todo := todo.pop
    if seen.contains e then continue
    seen := seen.insert e
    match e with
    | .const n _ => found := found.push n
    | .proj type _ s => found := found.push type; todo := todo.push s
    | .app a b | .lam _ a b _ | .forallE _ a b _ => todo := todo.push a |>.push b
    | .letE _ t v b _ => todo := todo.push t |>.push v |>.push b
    | .mdata _ inner => todo := todo.push inner
    | .bvar _ | .fvar _ | .mvar _ | .sort _ | .lit _ => pure ()
  return found

/-- The constants that `terms` name. Shared subterms are visited once. -/
@[implemented_by constantsInImpl]
opaque constantsIn (terms : Array Expr) : Array Name

/-- The constants that a declaration rests on directly. -/
def dependencies : ConstantInfo → Array Name
  | .axiomInfo v | .quotInfo v => constantsIn #[v.type]
  | .defnInfo v | .thmInfo v | .opaqueInfo v => constantsIn #[v.type, v.value]
  | .inductInfo v => constantsIn #[v.type] ++ v.ctors ++ v.all
  | .ctorInfo v => (constantsIn #[v.type]).push v.induct
  | .recInfo v => constantsIn (#[v.type] ++ v.rules.map (·.rhs)) ++ v.all

def permittedAxioms : List Name := [``propext, ``Classical.choice, ``Quot.sound]

structure Reached where
  /-- Each axiom, with a constant that uses it. A registered statement is an axiom until it is linked. -/
  axioms : Array (Name × Name) := #[]
  constants : Std.HashSet Name := {}

/-- Walks from `roots`. It stops at axioms, and does not enter the constants in `skip`. -/
def walk (env : Kernel.Environment) (roots : Array Name) (skip : Std.HashSet Name := {}) :
    Except String Reached := do
  let mut axioms := #[]
  let mut constants : Std.HashSet Name := {}
  let mut todo := roots.map fun n => (n, n)
  while !todo.isEmpty do
    let (n, user) := todo.back!
    todo := todo.pop
    if skip.contains n || constants.contains n then continue
    constants := constants.insert n
    match env.find? n with
    | none => throw s!"unknown constant `{sourceName n}`"
    | some (.axiomInfo _) => axioms := axioms.push (n, user)
    | some info =>
      if info.isUnsafe || info.isPartial then throw s!"`{sourceName n}` is unsafe"
      todo := (dependencies info).foldl (fun todo d => todo.push (d, n)) todo
  return { axioms, constants }

end Lemmata
