import Lean
import Lemmata.Export.Format

/-!
Trusted by a reader: prints a long numeral as Lean does, but not in quadratic time. Lean's own printers get all the rest.
-/

namespace Lemmata.Print
open Lean PrettyPrinter Delaborator SubExpr

/-- The value of a literal that has over 1,200 digits, bare or under `OfNat.ofNat`. -/
def longNumeral? (e : Expr) : Option Nat :=
  (if e.isAppOf ``OfNat.ofNat then e.getArgD 1 e else e).rawNatLit?.filter (·.log2 ≥ 4096)

def printLiteral (usual : Delab) : Delab := do
  let some n := longNumeral? (← getExpr) | usual
  let numeral := Syntax.mkNumLit (decimal n)
  if ← getPPOption getPPNatLit <||> getPPOption getPPExplicit then `(nat_lit $numeral) else return numeral

def printOfNat (usual : Delab) : Delab := do
  let some n := longNumeral? (← getExpr) | usual
  let showsType ← getPPOption getPPNumericTypes
  whenNotPPOption getPPExplicit <| whenPPOption getPPCoercions <| withOverApp 3 do
    let numeral ← annotateTermInfo (Syntax.mkNumLit (decimal n))
    if showsType then `(($numeral : $(← withNaryArg 0 delab))) else return numeral

/-- Lean prints `-n` and `-n / m` as one numeral. With a long one, they are printed as the operations that they are. -/
def unlessLong (usual : Delab) : Delab := do
  let unsigned (e : Expr) := if e.isAppOfArity ``Neg.neg 3 then e.appArg! else e
  if (← getExpr).getAppArgs.any (fun arg => (longNumeral? (unsigned arg)).isSome) then failure else usual

/-- It holds for the environments that are made from here on. -/
def quickenNumerals : IO Unit := do
  let wrappers := [(`lit, printLiteral), (`app.OfNat.ofNat, printOfNat), (`app.Neg.neg, unlessLong), (`app.HDiv.hDiv, unlessLong)]
  for (kind, wrap) in wrappers do
    delabAttribute.tableRef.modify fun table =>
      SMap.insert table kind ((table.findD kind []).map fun entry => { entry with value := wrap entry.value })

end Lemmata.Print
