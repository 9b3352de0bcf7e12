import Lemmata.Engine.Probe.Attempt

/-! Small values of a type, simplest first. Most are written as text, and dropped if they do not elaborate. -/

namespace Lemmata.Probe
open Lean Meta

/-- Between them, a small instance of most algebraic classes, with and without commutativity and zero divisors. -/
def smallTypes : List String := [
  "Nat", "Bool", "Int", "Rat", "Empty", "Unit", "(Equiv.Perm (Fin 3))", "(ZMod 2)", "(ZMod 4)", "(Fin 3)", "Real",
  "(Multiplicative Int)", "(Int × Int)", "(Set Bool)", "(Matrix (Fin 2) (Fin 2) Int)"]

def naturals (literals : List Nat) : List Nat :=
  let first := (List.range 17 ++ literals.flatMap fun n => [n, n + 1, n - 1]).eraseDups
  first ++ (List.range 1001).filter (!first.contains ·)

def integers (literals : List Nat) : List String :=
  (naturals literals).take 100 |>.flatMap fun n => if n == 0 then ["0"] else [s!"{n}", s!"(-{n})"]

def fractions (literals : List Nat) : List String :=
  ["0", "1", "(-1)", "2", "(1 / 2)", "(-2)", "3", "(-1 / 2)", "4", "(1 / 4)", "(3 / 2)", "(-3)", "10", "(1 / 10)", "(-10)"]
    ++ (literals.take 6).map toString ++ (integers literals).take 44 ++ ["(1 / 3)", "(2 / 3)", "(9 / 10)", "(5 / 2)", "100", "(1 / 100)", "(-100)"]

/-- Short sequences, as places among the samples of their elements. -/
def sequences : List (List Nat) :=
  [[], [0], [1], [0, 1], [1, 0], [0, 0], [2], [1, 2], [1, 1], [0, 1, 2], [2, 1], [2, 3], [1, 0, 1], [2, 0, 1], [3],
   [1, 2, 3], [3, 2, 1], [0, 0, 0], [0, 1, 2, 3]]

def collections (opening closing : String) (shapes : List (List Nat)) (elements : Array String) : List String :=
  shapes.filterMap fun shape => (shape.mapM (elements[·]?)).map (opening ++ ", ".intercalate · ++ closing)

def sets (elements : Array String) : List String :=
  "∅" :: collections "{" "}" (sequences.filter fun shape => !shape.isEmpty && shape.Pairwise (· < ·)) elements

def functions (arguments results : Array String) : List String :=
  let constants := results.toList.map (s!"fun _ => {·}")
  let steps := [(0, 1, 0), (0, 0, 1), (1, 1, 0), (0, 1, 2), (0, 2, 1)].filterMap fun (at_, there, elsewhere) =>
    return s!"fun x => if x = {← arguments[at_]?} then {← results[there]?} else {← results[elsewhere]?}"
  let unary := ["x", "x + 1", "-x", "x ^ 2", "2 * x", "x / 2", "x - 1", "x % 2", "x ^ 3", "!x"]
    ++ (arguments.toList.take 2).flatMap fun a => [s!"x = {a}", s!"x ≠ {a}"]
  let binary := ["x = y", "x < y", "x ≤ y", "x ≠ y", "x", "x + y", "x - y", "x * y"]
  (constants.take 2 ++ unary.map (s!"fun x => {·}") ++ binary.map (s!"fun x y => {·}") ++ steps ++ (constants.drop 2).take 3).map
    (s!"({·})")

/-- For a type that is known by nothing but its notation. -/
def ringElements : List String :=
  ["0", "1", "2", "(-1)", "Polynomial.X", "!![0, 1; 0, 0]", "!![0, 0; 1, 0]", "!![1, 0; 0, 0]", "3", "2⁻¹", "4", "5", "6", "7"]

mutual

partial def samplesOf (type : Expr) : M (Array Sample) := do
  if let some known := (← get).samples[type]? then return known
  let found := (← attempt (heartbeats := 50000) <| some <$> withIncRecDepth (newSamples type)).getD #[]
  unless ← isLate do modify fun memory => { memory with samples := memory.samples.insert type found }
  return found

partial def newSamples (type : Expr) : M (Array Sample) := do
  if (← isClass? type).isSome then return (← synthInstance? type).toArray.map (⟨"inferInstance", ·⟩)
  if ← isProp type then return (← firstOf? ["(by decide)", "(by simp)", "(by norm_num)"] type).toArray
  let { literals, types, .. } ← read
  let literals := literals.toList
  let textsOf (type : Expr) := return (← samplesOf type).map (·.text)
  let reduced ← whnfR type
  if reduced.isConstOf ``Nat then return (naturals literals).toArray.map fun n => ⟨toString n, mkNatLit n⟩
  let texts ← match reduced, reduced.getAppFn.constName, reduced.getAppArgs with
    | .sort _, _, _ => pure ("False" :: "True" :: smallTypes ++ types.toList.map toString)
    | .forallE _ domain range _, _, _ =>
      pure (functions (← textsOf domain) (← (if range.hasLooseBVars then pure #["0", "1"] else textsOf range)))
    | _, ``Int, _ => pure (integers literals)
    | _, ``Rat, _ | _, `Real, _ => pure (fractions literals)
    | _, `Complex, _ => pure ((fractions literals).insertIdx 3 "Complex.I")
    | _, ``Fin, #[size] => pure ((List.range (min 32 ((← whnfD size).rawNatLit?.getD 0))).map toString)
    | _, ``String, _ => pure ["\"\"", "\"a\"", "\"b\"", "\"ab\"", "\"A \""]
    | _, ``Char, _ => pure ["'a'", "'b'", "'A'", "'0'", "' '"]
    | _, ``List, #[element] => collections "[" "]" sequences <$> textsOf element
    | _, ``Array, #[element] => collections "#[" "]" sequences <$> textsOf element
    | _, `Multiset, #[element] => ("∅" :: collections "{" "}" sequences.tail ·) <$> textsOf element
    | _, `Finset, #[element] => sets <$> textsOf element
    | _, `Set, #[element] => (fun sets => sets.insertIdx (min 3 sets.length) "Set.univ") <$> sets <$> textsOf element
    | _, `Multiplicative, #[element] => pure (((← textsOf element).toList.take 7).map (s!"(Multiplicative.ofAdd {·})"))
    | _, `Subgroup, _ | _, `Ideal, _ | _, `Submodule, _ => pure ["⊥", "⊤"]
    | _, `Equiv, #[element, _] =>
      let points : Array String ← textsOf element
      let swaps : List String := [(0, 1), (1, 2), (0, 2)].filterMap fun (i, j) => return s!"Equiv.swap {← points[i]?} {← points[j]?}"
      pure <| "1" :: (swaps ++ swaps.zipWith (· ++ " * " ++ ·) swaps.tail).map (s!"({·})")
    | _, head, _ => pure (if types.contains head || head == ``Option || head == ``Prod || head == ``Bool then [] else ringElements)
  let written ← allOf texts type
  if !written.isEmpty then return written
  let unfolded ← whnfD type
  if unfolded != reduced then samplesOf unfolded else constructed type unfolded

/-- Applies each constructor to ever later samples, among them the values that it has made so far. -/
partial def constructed (type unfolded : Expr) : M (Array Sample) := do
  let .const name levels := unfolded.getAppFn | return #[]
  let some (.inductInfo info) := (← getEnv).find? name | return #[]
  let parameters := unfolded.getAppArgs.take info.numParams
  let mut found : Array Sample := #[]
  for size in [0:9] do
    if found.size > 100 then break
    modify fun memory =>
      -- The samples of a type that is built on this one, such as its lists, grow with it.
      let others := memory.samples.filter fun other _ => !(info.isRec && other.getUsedConstants.any info.all.contains)
      { memory with samples := (others.insert type found).insert unfolded found }
    for constructor in info.ctors do
      let start := mkAppN (.const constructor levels) parameters
      for (fields, value) in ← applications start (← inferType start) size do
        if found.any (·.value == value) || !(← isDefEq (← inferType value) type) then continue
        let text := if info.ctors.length == 1 && !info.isRec then s!"⟨{", ".intercalate fields}⟩"
          else if fields.isEmpty then toString constructor else s!"({" ".intercalate (toString constructor :: fields)})"
        found := found.push { text, value }
  return found

/-- `function` on the samples whose places add up to at most `size`, with the texts of its explicit arguments. -/
partial def applications (function type : Expr) (size : Nat) : M (Array (List String × Expr)) := do
  let .forallE _ domain body info := type | return #[([], function)]
  ((← samplesOf domain.headBeta).take (size + 1)).zipIdx.flatMapM fun ({ text, value }, place) =>
    return (← applications (function.app value) (body.instantiate1 value) (size - place)).map fun (texts, whole) =>
      (if info.isExplicit then text :: texts else texts, whole)

end

end Lemmata.Probe
