import Lemmata.Engine.Elaborate
import Lemmata.Engine.Wrap

/-!
Untrusted: exports a file's declarations while Lean is still at work on it, so that the judge's kernel
runs beside Lean's and not after it. Each export starts with the one before.
-/

namespace Lemmata
open Lean Elab Language

/-- An export that can be added to. -/
structure Exporter where
  own : Std.HashMap Name ConstantInfo := {}
  order : Array Name := #[]
  written : Write.State := {}

/-- Leaves out those that it has. The rest may refer only to these and to each other. -/
def Exporter.add (exporter : Exporter) (constants : Array ConstantInfo) (locate : Name → Origin × Name) :
    Except String Exporter := do
  let mut { own, order, written } := exporter
  let mut new := #[]
  for info in constants do
    unless own.contains info.name do
      own := own.insert info.name info
      order := order.push info.name
      new := new.push info
  match (new.forM Write.constant) { own, locate } written with
  | .ok _ more => return { own, order, written := more }
  | .error e _ => throw e

/-- With those that `order` names in front, and again where they were. -/
def inOrder (order : Array Name) (constants : Array ConstantInfo) : Array ConstantInfo :=
  let byName := Std.HashMap.ofArray (constants.map fun info => (info.name, info))
  order.filterMap (byName[·]?) ++ constants

def Exporter.bytes (exporter : Exporter) (locate : Name → Origin × Name) (solution? : Option Name) :
    Except String ByteArray :=
  -- The tables of expressions are left behind, so that they are not copied.
  let { out, names, references, declared, .. } := exporter.written
  match (solution?.forM Write.solution) { own := exporter.own, locate } { out, names, references, declared } with
  | .ok _ written => .ok written.out
  | .error e _ => .error e

/-- Lean may have taken a declaration back since it was exported, or its kernel may have refused it. -/
def Exporter.isPartOf (exporter : Exporter) (constants : Array ConstantInfo) : Bool :=
  let isExported (info : ConstantInfo) := exporter.own[info.name]?.any fun early =>
    early.toConstantVal == info.toConstantVal && early.value? true == info.value? true
      && ConstantKind.ofConstantInfo early == .ofConstantInfo info
  (constants.filter isExported).size == exporter.own.size

/-- The environment that Lean has got to, going by the order of the file, until it is exported. -/
abbrev Progress := IO.Ref (Option Environment)

/-- That of the present version, if it is exported ahead. -/
initialize progressRef : IO.Ref (Option Progress) ← IO.mkRef none

/-- The tasks with no syntax are the kernel's and the linters'. -/
partial def followTactics (reached : Progress) (tree : SnapshotTree) : BaseIO Unit := do
  if let some (.context (.commandCtx context) _) := tree.element.infoTree? then reached.set context.env
  for child in tree.children do
    if child.stx?.isSome then followTactics reached (← IO.wait child.task)

partial def followCommands (reached : Progress) (next : Task Lean.CommandParsedSnapshot) : BaseIO Unit := do
  let command ← IO.wait next
  followTactics reached (toSnapshotTree (← IO.wait command.elabSnap.elabSnap.task))
  discard <| IO.wait command.elabSnap.infoTreeSnap.task
  reached.set (← IO.wait command.elabSnap.resultSnap.task).cmdState.env
  if let some next := command.nextCmdSnap? then followCommands reached next.task

structure Pace where
  /-- In milliseconds. -/
  started : Nat
  due : Nat
  bytesWritten : Nat := 0

structure Ahead where
  reached : Progress
  pace : Pace
  exporter : Exporter := {}

/-- Before this many milliseconds nothing is exported, so that a quick file pays nothing. -/
def Ahead.patience := 100

def Ahead.start (first : Task Lean.CommandParsedSnapshot) (isOver : BaseIO Bool) (reached : Progress) : IO Ahead := do
  discard <| BaseIO.asTask (prio := .dedicated) do
    IO.sleep Ahead.patience.toUInt32
    unless ← isOver do followCommands reached first
  let now ← IO.monoMsNow
  return { reached, pace := { started := now, due := now } }

/-- Listing them takes quadratic time, and a file with so many keeps every core busy anyway. -/
def Ahead.mostConstants := 1000

/-- All that is written counts against the file's own limit. -/
def Ahead.mostBytes := 2 ^ 26

/-- Writes the file `export`, if it is time to. Gives nothing once it is of no use to go on. -/
def Ahead.step (ahead : Ahead) (order : Array Name) (registered : NameMap String) : IO (Bool × Option Ahead) := do
  let now ← IO.monoMsNow
  let some env := (← ahead.reached.get).map (·.setExporting false) | return (false, ahead)
  -- The judge reads each export from its start, so they come ever more rarely.
  unless now ≥ ahead.pace.due || env.containsOnBranch `solution do return (false, ahead)
  ahead.reached.set none
  let listed ← env.getLocalConstantInfos
  if listed.size > Ahead.mostConstants then return (false, none)
  let own := listed.map (·.toConstantInfo)
  let new := own.filter (!ahead.exporter.own.contains ·.name)
  if new.isEmpty then return (false, ahead)
  if new.any usesSorry then return (false, none)
  let { reached, pace, exporter } := ahead
  let locate := (Origins.of env own registered).locate
  let .ok exporter := exporter.add (inOrder order new) locate | return (false, none)
  let bytes ← IO.ofExcept (exporter.bytes locate ((own.find? (privateToUserName ·.name == `solution)).map (·.name)))
  let bytesWritten := pace.bytesWritten + bytes.size
  if bytesWritten > Ahead.mostBytes then return (false, none)
  writeWhole "export" bytes
  let due := now + max Ahead.patience ((now - pace.started) / 3)
  return (true, some { reached, exporter, pace := { pace with due, bytesWritten } })

/-
`decide +kernel` waits for the kernel, so its declaration would be exported too late. This runs it first with
the kernel off, only to see that declaration.
-/
initialize wrapTactic ``Parser.Tactic.decide fun run stx => do
  if let (some reached, some _) := (← progressRef.get, stx[1].find? (·.getId.eraseMacroScopes == `kernel)) then
    let (core, rest, heartbeats) := (← getThe Core.State, ← Tactic.saveState, ← IO.getNumHeartbeats)
    try
      withOptions (debug.skipKernelTC.set · true) (run stx)
      reached.set (← getEnv)
    catch _ => pure ()
    rest.restore (restoreInfo := true)
    modifyThe Core.State fun _ => core
    IO.setNumHeartbeats heartbeats
  run stx

end Lemmata
