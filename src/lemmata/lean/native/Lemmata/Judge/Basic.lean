import Lemmata.Compat
import Lemmata.Export.Read
import Lemmata.Judge.Walk

/-!
Trusted: the judge's state, and the steps that proofs and registrations share. The judge holds the
library, without its extensions, and adds exports to it. It runs no submitted code.
-/

namespace Lemmata
open Lean

/-- Why a file is rejected. The server turns `reason` into a verdict and a message. -/
structure Fault where
  reason : String
  subject : String := ""
  detail : String := ""
  /-- In an audit, the proof at fault. -/
  file : String := ""
  deriving ToJson

structure Judge.Context where
  library : Environment
  /-- Whether the file may refer to a constant of `library`. -/
  isVisible : Name → Bool := fun _ => true
  /-- Where the export of each registered module is stored. -/
  stored : Std.HashMap String System.FilePath
  /-- Is applied to each qualified name. Anything else is for printing, or for comparator, which does its own judging. -/
  rename : Name → Name := id
  /-- The same only for versions of one file, over the same registered modules. -/
  series : Option String := none

structure Judge.State where
  env : Kernel.Environment
  /-- For hints: `env` as Lean's elaborator takes it, but for the declarations in `added`. -/
  forHints : Environment
  added : Array Declaration := #[]
  loaded : Std.HashSet String := {}
  /-- The statement of each loaded module that has one. -/
  statements : Std.HashMap String ConstantVal := {}

abbrev JudgeM := ReaderT Judge.Context (StateRefT Judge.State (ExceptT Fault IO))

def JudgeM.run {α} (act : JudgeM α) (context : Judge.Context)
    (state : Judge.State := { env := context.library.toKernelEnv, forHints := context.library }) : IO (Except Fault α) :=
  (act context).run' state |>.run

def reject {α} (reason : String) (subject : Name := .anonymous) (detail := "") : JudgeM α :=
  let subject := if subject.isAnonymous then "" else toString (privateToUserName (sourceName subject))
  throwThe Fault { reason, subject, detail }

def parse (bytes : ByteArray) (module : String) : JudgeM (Except String Export) := do
  let { library, isVisible, stored, rename, .. } ← read
  let inLibrary (name : Name) := (library.toKernelEnv.find? name).isSome && isVisible name
  return Export.read bytes module inLibrary stored.contains rename

def rejectKernel {α} (name : Name) (omitted : Array Name) : Kernel.Exception → JudgeM α
  | .deepRecursion => reject "stack_overflow" name
  | .excessiveMemory => reject "out_of_memory" name
  | e => do
    if let .unknownConstant _ n := e then
      if omitted.contains n then reject "unsafe" n
    reject "kernel_refused" name (← (e.toMessageData {}).toString)

/-- Adds a declaration. Only one that the kernel has passed before may go unchecked. -/
def add (declaration : Declaration) (check := true) (omitted : Array Name := #[]) : JudgeM Unit := do
  let env := (← get).env
  match if check then Compat.addChecked env declaration else env.addDeclWithoutChecking declaration with
  | .ok env => modify fun s => { s with env, added := s.added.push declaration }
  | .error e => rejectKernel (declaration.getTopLevelNames.headD .anonymous) omitted e

/-- The stored export of a registered module. Its statement, if it has one, is its only axiom. -/
def readStored (module : String) : JudgeM Export := do
  let some path := (← read).stored[module]? | throwThe IO.Error (.userError s!"no export of {module}")
  IO.ofExcept (← parse (← IO.FS.readBinFile path) module)

/-- Adds a registered module, after those that it refers to. -/
partial def load (module : String) : JudgeM Unit := do
  if (← get).loaded.contains module then return
  modify fun s => { s with loaded := s.loaded.insert module }
  let stored ← readStored module
  stored.modules.forM load
  for declaration in stored.declarations do
    add declaration (check := false)
    if let .axiomDecl statement := declaration then
      modify fun s => { s with statements := s.statements.insert module statement.toConstantVal }

/-- Parses a candidate's export, which may refer to the registered modules in `imports` and no others. -/
def parseCandidate (bytes : ByteArray) (module : String) (imports : Array String) : JudgeM Export := do
  match ← parse bytes module with
  | .error e => reject "bad_export" (detail := e)
  | .ok candidate =>
    let imports := Std.HashSet.ofArray imports
    for m in candidate.modules do
      if m == module || !imports.contains m then reject "bad_export" (detail := s!"it does not import {m}")
    return candidate

/-- For a few series, the last export that the kernel has passed. -/
initialize passedRef : IO.Ref (List (String × ByteArray)) ← IO.mkRef []

def commonLength (a b : ByteArray) : Nat := Id.run do
  let mut length := 0
  while length < min a.size b.size && a[length]! == b[length]! do length := length + 1
  return length

/--
Has the kernel check every declaration of a candidate. As far as its bytes are those of the last that passed
in its series, they give the same declarations, which the kernel has checked then.
-/
def replay (bytes : ByteArray) (module : String) (imports : Array String) : JudgeM Export := do
  let candidate ← parseCandidate bytes module imports
  candidate.modules.forM load
  let series := (← read).series
  let known := ((← passedRef.get).find? (some ·.1 == series)).elim 0 (commonLength ·.2 bytes)
  for declaration in candidate.declarations, length in candidate.ends do
    add declaration (check := length > known) candidate.omitted
  if let some series := series then
    passedRef.modify fun passed => (series, bytes) :: (passed.filter fun (s, b) => s != series && b.size < 2 ^ 23).take 7
  return candidate

/-- Library constants known to rest on the permitted axioms alone. A process has one library. -/
initialize soundRef : IO.Ref (Std.HashSet Name) ← IO.mkRef {}

/-- Only chooses the message. -/
def isNative (name : Name) : Bool :=
  name.components.contains `_native || [`Lean.ofReduceBool, `Lean.ofReduceNat, `Lean.trustCompiler].contains name

def requirePermitted (axiomName user : Name) : JudgeM Unit := do
  if axiomName == ``sorryAx then reject (if (unqualify? user).isSome then "sorry" else "library_sorry") user
  unless permittedAxioms.contains axiomName do
    reject (if isNative axiomName then "native_code" else "axiom") axiomName

def walkFrom (roots : Array Name) (skip : Std.HashSet Name) : JudgeM Reached := do
  match walk (← get).env roots skip with
  | .ok reached => return reached
  | .error e => reject "kernel_refused" (detail := e)

/-- The modules of the registered statements that `roots` rest on. Any other axiom must be permitted. -/
def statementsUsed (roots : Array Name) : JudgeM (Array String) := do
  let statements := (← get).statements
  let reached ← walkFrom roots (← soundRef.get)
  let mut used := #[]
  for (name, user) in reached.axioms do
    match (unqualify? name).filter fun (module, _) => statements[module]?.any (·.name == name) with
    | some (module, _) => used := used.push module
    | none => requirePermitted name user
  soundRef.modify fun sound =>
    reached.constants.fold (fun sound n => if n.getRoot == privateRoot then sound else sound.insert n) sound
  return used

end Lemmata
