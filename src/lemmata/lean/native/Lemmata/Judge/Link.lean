import Lemmata.Judge.Proof

/-!
Trusted: joins proofs into one environment. No stub ever enters it. A statement comes in as a theorem
whose value is its proof, and any other declaration after all that it uses. So a circle or a gap
cannot be linked, and the axioms found in the end are the real ones.
-/

namespace Lemmata
open Lean

structure LinkStep where
  /-- The module of the statement. -/
  target : String
  /-- The prefix for the proof's own names. -/
  module : String
  path : System.FilePath
  disproof : Bool
  /-- False only for an export that the kernel passed in an earlier audit. -/
  check : Bool
  deriving FromJson

structure Link.State where
  /-- Declarations that have been read and not yet needed, with whether to check them. -/
  waiting : Std.HashMap Name (Declaration × Bool) := {}
  opened : Std.HashSet String := {}
  stubs : Std.HashMap String ConstantVal := {}
  /-- Constants that rest on the permitted axioms alone. -/
  sound : Std.HashSet Name := {}

abbrev LinkM := StateRefT Link.State JudgeM

def namesOf : Declaration → List Name
  | .inductDecl _ _ types _ => types.flatMap fun type => type.name :: type.ctors.map (·.name)
  | declaration => declaration.getTopLevelNames

def termsOf : Declaration → Array Expr
  | .axiomDecl v => #[v.type]
  | .defnDecl v | .thmDecl v | .opaqueDecl v => #[v.type, v.value]
  | .inductDecl _ _ types _ => types.toArray.flatMap fun type => #[type.type] ++ type.ctors.map (·.type)
  | _ => #[]

def offer (declaration : Declaration) (check : Bool) : LinkM Unit :=
  modify fun s => { s with waiting := (namesOf declaration).foldl (·.insert · (declaration, check)) s.waiting }

partial def openModule (module : String) : LinkM Unit := do
  if (← get).opened.contains module then return
  modify fun s => { s with opened := s.opened.insert module }
  let stored ← readStored module
  stored.modules.forM openModule
  for declaration in stored.declarations do
    match declaration with
    | .axiomDecl stub => modify fun s => { s with stubs := s.stubs.insert module stub.toConstantVal }
    | _ => offer declaration (check := true)

/-- Brings a constant into the environment, after those that it uses. -/
partial def need (name : Name) : LinkM Unit := do
  if ((← getThe Judge.State).env.find? name).isSome then return
  let waiting := (← get).waiting
  -- A recursor comes with the type that it is named after.
  let some (declaration, check) := waiting[name]? <|> waiting[name.getPrefix]?.filter (·.1 matches .inductDecl ..)
    | reject "unlinked" name
  let names := namesOf declaration
  modify fun s => { s with waiting := names.foldl (·.erase ·) s.waiting }
  for used in constantsIn (termsOf declaration) do
    unless names.contains used do need used
  add declaration check

def linkStep (step : LinkStep) : LinkM Unit := do
  -- Under a registered module's prefix, a proof could put its own definition in that module's place.
  if (← read).stored.contains step.module then reject "bad_export" (detail := "its prefix is taken")
  openModule step.target
  let some statement := (← get).stubs[step.target]? | reject "no_statement"
  let proof ← match ← parse (← IO.FS.readBinFile step.path) step.module with
    | .ok proof => pure proof
    | .error e => reject "bad_export" (detail := e)
  proof.modules.forM openModule
  proof.declarations.forM (offer · step.check)
  (constantsIn #[statement.type]).forM need
  proof.solution?.forM need
  let name := if step.disproof then privateRoot.num 0 ++ statement.name else statement.name
  let some conclusion ← conclude? name (← solutionOf proof) statement step.disproof | reject "wrong_type"
  add (.thmDecl conclusion) (check := false)
  let reached ← walkFrom #[name] (← get).sound
  reached.axioms.forM fun (name, user) => requirePermitted name user
  modify fun s => { s with sound := s.sound.insertMany reached.constants }

/-- Links `steps`, which come leaves first. A fault names the step's module. -/
def linkAll (steps : Array LinkStep) : LinkM Unit :=
  steps.forM fun step => tryCatchThe Fault (linkStep step) fun fault => throwThe Fault { fault with file := step.module }

structure Linked where
  name : String
  /-- As the kernel has it. -/
  type : String
  axioms : Array String
  deriving ToJson

/-- The theorem that has taken the place of a module's stub. -/
def linked (module : String) : LinkM Linked := do
  let some stub := (← get).stubs[module]? | reject "no_statement"
  let some (.thmInfo proved) := (← getThe Judge.State).env.find? stub.name | reject "unlinked" stub.name
  unless proved.type == stub.type && proved.levelParams == stub.levelParams do reject "wrong_type"
  let reached ← walkFrom #[proved.name] {}
  reached.axioms.forM fun (name, user) => requirePermitted name user
  let axioms := (reached.axioms.map (toString ·.1)).qsort (· < ·)
  return { name := toString (sourceName proved.name), type := ← spellOut proved.type (explicit := false), axioms }

structure LinkRequest where
  steps : Array LinkStep
  /-- The module of the final theorem, if it is among the steps. -/
  root : Option String
  deriving FromJson

def link (request : LinkRequest) : JudgeM (List Linked) :=
  StateRefT'.run' (s := {}) do linkAll request.steps; request.root.toList.mapM linked

end Lemmata
