import Lean.Elab.DeclarationRange

open Lean

/-- Makes a twin, as `to_additive` does: `x_copy` is `x` with each constant replaced by its own copy. -/
syntax (name := copied) "copied" (&"existing")? : attr

initialize registerBuiltinAttribute {
  name := `copied, descr := "", applicationTime := .afterCompilation
  add := fun original stx _ => do
    let (env, name) := (← getEnv, original.appendAfter "_copy")
    let copy (e : Expr) := e.replace fun
      | .const n levels => if env.contains (n.appendAfter "_copy") then some (.const (n.appendAfter "_copy") levels) else none
      | _ => none
    unless env.contains name do
      let .thmInfo info ← getConstInfo original | throwError "not a theorem"
      addDecl (.thmDecl { name, levelParams := info.levelParams, type := copy info.type, value := copy info.value })
      Elab.addDeclarationRangesFromSyntax name stx }
