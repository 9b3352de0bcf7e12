import Lemmata.Judge.Proof

/-!
Trusted: joins proofs into one. They come leaves first, and a statement enters the environment only
once its proof has passed, with all that the proof uses. So a circle or a gap cannot be linked.

The statement then stands for its proof, whose terms are dropped. No other stub ever enters.
-/

namespace Lemmata
open Lean

/-! ## Choosing declarations -/

def namesOf : Declaration → List Name
  | .inductDecl _ _ types _ => types.flatMap fun type => type.name :: type.ctors.map (·.name)
  | declaration => declaration.getTopLevelNames

def termsOf : Declaration → Array Expr
  | .axiomDecl v => #[v.type]
  | .defnDecl v | .thmDecl v | .opaqueDecl v => #[v.type, v.value]
  | .inductDecl _ _ types _ => types.toArray.flatMap fun type => #[type.type] ++ type.ctors.map (·.type)
  | _ => #[]

/-- Declarations, by the names that they declare. -/
abbrev Catalogue := Std.HashMap Name Declaration

def Catalogue.add (catalogue : Catalogue) (declaration : Declaration) : Catalogue :=
  (namesOf declaration).foldl (·.insert · declaration) catalogue

/-- A recursor comes with the type that it is named after. -/
def Catalogue.find? (catalogue : Catalogue) (name : Name) : Option Declaration :=
  catalogue[name]? <|> catalogue[name.getPrefix]?.filter (· matches .inductDecl ..)

structure Selection where
  /-- Each after those that it uses. -/
  declarations : Array Declaration := #[]
  /-- The constants that are used, and were not found. -/
  others : Array Name := #[]
  seen : Std.HashSet Name := {}

/-- Selects the declaration of a constant, and those that it uses, as far as `find?` has them. -/
partial def Selection.add (find? : Name → Option Declaration) (selection : Selection) (name : Name) : Selection :=
  if selection.seen.contains name then selection else
  match find? name with
  | none => { selection with others := selection.others.push name, seen := selection.seen.insert name }
  | some declaration =>
    if (namesOf declaration).any selection.seen.contains then selection else
    let selection := { selection with seen := selection.seen.insertMany (namesOf declaration) }
    let selection := (constantsIn (termsOf declaration)).foldl (Selection.add find?) selection
    { selection with declarations := selection.declarations.push declaration }

/-! ## The link -/

structure LinkStep where
  /-- The module of the statement. -/
  target : String
  /-- The prefix for the proof's own names. -/
  module : String
  path : System.FilePath
  disproof : Bool
  deriving FromJson

structure Link.State where
  /-- The registered modules that have been read: their statements, and their other declarations. -/
  opened : Std.HashSet String := {}
  stubs : Std.HashMap String ConstantVal := {}
  registered : Catalogue := {}
  /-- The proofs that the kernel is at work on. Each gives what it proves. -/
  running : List (Task (Except IO.Error (Except Fault TheoremVal))) := []
  /-- Constants that rest on the permitted axioms alone, and which of those they use between them. -/
  sound : Std.HashSet Name := {}
  axioms : Array Name := #[]

abbrev LinkM := StateRefT Link.State JudgeM

partial def openModule (module : String) : LinkM Unit := do
  if (← get).opened.contains module then return
  modify fun s => { s with opened := s.opened.insert module }
  let stored ← readStored module
  stored.modules.forM openModule
  for declaration in stored.declarations do
    match declaration with
    | .axiomDecl stub => modify fun s => { s with stubs := s.stubs.insert module stub.toConstantVal }
    | _ => modify fun s => { s with registered := s.registered.add declaration }

/-- Waits until `enough` holds, or no proof is running. The statement of each that passes enters the environment. -/
partial def waitUntil (enough : LinkM Bool) : LinkM Unit := do
  if ← enough then return
  let first :: rest := (← get).running | return
  let (outcome, running) ← IO.waitAny' (first :: rest)
  let proved ← MonadExcept.ofExcept (m := JudgeM) (← IO.ofExcept outcome)
  add (.axiomDecl { proved.toConstantVal with isUnsafe := false })
  modify fun s => { s with running, sound := s.sound.insert proved.name }
  waitUntil enough

/-- Brings constants into the environment, and requires that they rest on the permitted axioms alone. -/
def need (names : Array Name) : LinkM Unit := do
  let (env, registered) := ((← getThe Judge.State).env, (← get).registered)
  let find? (name : Name) := if (env.find? name).isSome then none else registered.find? name
  let selection := names.foldl (Selection.add find?) {}
  for name in selection.others do
    let isThere : LinkM Bool := return ((← getThe Judge.State).env.find? name).isSome
    waitUntil isThere
    unless ← isThere do reject "unlinked" name
  selection.declarations.forM (add ·)
  let reached ← walkFrom names (← get).sound
  reached.axioms.forM fun (name, user) => requirePermitted name user
  modify fun s => { s with sound := s.sound.insertMany reached.constants, axioms := s.axioms ++ reached.axioms.map (·.1) }

/--
Reads a proof, and brings in all that its solution uses from elsewhere. Returns the rest of the work: to add
the proof's own declarations, which the kernel checks if `check`, and to conclude the statement from them.
-/
def prepare (step : LinkStep) (check : Bool) : LinkM (JudgeM TheoremVal) := do
  -- Under a registered module's prefix, a proof could put its own definition in that module's place.
  if (← read).stored.contains step.module then reject "bad_export" (detail := "its prefix is taken")
  openModule step.target
  let some statement := (← get).stubs[step.target]? | reject "no_statement"
  let proof ← match ← parse (← IO.FS.readBinFile step.path) step.module with
    | .ok proof => pure proof
    | .error e => reject "bad_export" (detail := e)
  proof.modules.forM openModule
  let catalogue := proof.declarations.foldl Catalogue.add {}
  let own := proof.solution?.toArray.foldl (Selection.add catalogue.find?) {}
  for declaration in own.declarations do
    if let .axiomDecl assumed := declaration then reject "axiom" assumed.name
  need (constantsIn #[statement.type] ++ own.others)
  let name := if step.disproof then privateRoot.num 0 ++ statement.name else statement.name
  return do
    own.declarations.forM (add · check)
    let some conclusion ← conclude? name (← solutionOf proof) statement step.disproof | reject "wrong_type"
    return conclusion

/-- Names the step's module in a fault that names no other. -/
def LinkStep.blame (step : LinkStep) (fault : Fault) : Fault :=
  if fault.file.isEmpty then { fault with file := step.module } else fault

/-- Links `steps` on all cores. Without `check`, the judge must have had the kernel check each of these exports. -/
def linkAll (steps : Array LinkStep) (check : Bool) : LinkM Unit := do
  for step in steps do
    waitUntil (return (← get).running.length < Compat.cores)
    let prove ← tryCatchThe Fault (prepare step check) (throwThe Fault ∘ step.blame)
    discard <| elaboratorEnvironment -- or each task that wants a hint would add all statements to it
    -- The proof's declarations go into a copy of the state, which ends with the task.
    let work := (·.mapError step.blame) <$> prove.run (← read) (← getThe Judge.State)
    let task ← IO.asTask work .dedicated
    modify fun s => { s with running := task :: s.running }
  waitUntil (pure false)

structure Linked where
  name : String
  /-- As the kernel has it. -/
  type : String
  deriving ToJson

/-- The statement of a module, which must have been linked. -/
def linked (module : String) : LinkM Linked := do
  let some stub := (← get).stubs[module]? | reject "no_statement"
  let some (.axiomInfo proved) := (← getThe Judge.State).env.find? stub.name | reject "unlinked" stub.name
  unless proved.type == stub.type && proved.levelParams == stub.levelParams do reject "wrong_type"
  return { name := toString (sourceName proved.name), type := ← spellOut proved.type (explicit := false) }

def axiomsSoFar : LinkM (Array String) := return ((← get).axioms.map toString).qsort (· < ·)

structure LinkRequest where
  /-- The modules of the goals that are proved, and the proofs that they rest on. -/
  goals : Array String
  steps : Array LinkStep
  /-- Further proofs, whose axioms are not the goals'. -/
  further : Array LinkStep
  deriving FromJson

/-- The audit's link. The audit has judged every export. -/
def link (request : LinkRequest) : JudgeM (Array Linked × Array String) := StateRefT'.run' (s := {}) do
  linkAll request.steps (check := false)
  let result := (← request.goals.mapM linked, ← axiomsSoFar)
  linkAll request.further (check := false)
  return result

/-- For other kernels and comparator: links `steps` with all their terms. Returns the names of their theorems. -/
def linkWhole (steps : Array LinkStep) (check : Bool) : JudgeM (Array Name) := StateRefT'.run' (s := ({} : Link.State)) do
  steps.mapM fun step => do
    let conclusion ← (← prepare step check)
    add (.thmDecl conclusion) (check := false)
    return conclusion.name

end Lemmata
