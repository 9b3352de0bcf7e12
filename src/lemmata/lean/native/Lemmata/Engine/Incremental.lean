import Lemmata.Engine.Ahead
import Lemmata.Engine.Unfinished

/-!
Untrusted: elaborates a file over Lean's snapshots of an earlier version of it, as an editor does.
-/

namespace Lemmata
open Lean Elab

private unsafe def isSameObjectImpl {α : Type} (a b : α) : Bool := ptrEq a b

/-- Lean hands back the very objects of the commands that it reuses. -/
@[implemented_by isSameObjectImpl]
def isSameObject {α : Type} (_ _ : α) : Bool := false

/-- A command that Lean has elaborated, with what it has to tell. -/
structure Finished where
  command : Language.Lean.CommandElaboratingSnapshot
  goals : Array Goal
  messages : Thunk MessageLog

def Finished.of (command : Language.Lean.CommandElaboratingSnapshot) (fileMap : FileMap) : IO Finished := do
  let goals ← command.infoTreeSnap.get.infoTree?.toArray.flatMapM (sorryGoals fileMap)
  let messages := Thunk.mk fun _ => (Language.toSnapshotTree command).getAll.foldl (· ++ ·.diagnostics.msgLog) {}
  return { command, goals, messages }

/-- What was found in a version's commands. The next version searches only those that Lean has elaborated again. -/
structure Findings where
  commands : Array Finished := #[]
  sorries : Std.HashMap Name (ConstantInfo × Bool) := {}

def Findings.hasSorry (findings : Findings) (info : ConstantInfo) : Bool :=
  match findings.sorries[info.name]?.filter (isSameObject ·.1 info) with
  | some (_, found) => found
  | none => usesSorry info

/-- The version that was elaborated last. -/
structure Version where
  file : Opened
  snapshots : Language.Lean.CommandParsedSnapshot
  trees : Array InfoTree
  /-- Its constants as they were exported. The judge spares an export the part that starts like the last. -/
  order : Array Name
  findings : Findings

/-- A file that Lean is at work on. -/
structure Underway where
  file : Opened
  snapshots : Task Language.Lean.CommandParsedSnapshot
  state : Task (Except IO.Error (Command.State × Findings))
  order : Array Name
  ahead : Option Ahead

/-- The same header, in a file with other text. -/
def Opened.withText (file : Opened) (text : String) : IO Opened := do
  let input := Parser.mkInputContext text file.input.fileName
  let (header, parser, log) ← parseHeader input
  let { env, scopes, .. } := file.commands
  return { file with input, parser, commands.messages := log ++ Compat.lintHeader env scopes.head!.opts input header }

/-- Has Lean keep the state after each command and tactic, which `lake build` does not. -/
def Opened.withSnapshots (file : Opened) : Opened :=
  let keep (scope : Command.Scope) := { scope with opts := internal.cmdlineSnapshots.set scope.opts false }
  { file with commands.scopes := file.commands.scopes.map keep }

/-- Waits for the state after the last command, with the messages and trees of all, and the goal at each `sorry`. -/
def lastState (first : Language.Lean.CommandParsedSnapshot) (fileMap : FileMap) (old : Findings) :
    IO (Command.State × Findings) := do
  let mut (last, parsed, trees) := (first, #[], #[])
  repeat
    parsed := parsed.push last
    trees := trees ++ (← IO.wait last.elabSnap.infoTreeSnap.task).infoTree?.toArray
    let some next := last.nextCmdSnap? | break
    last ← IO.wait next.task
  -- The kernel and the linters are still at work, so the messages are waited for last.
  let commands ← parsed.mapIdxM fun place { elabSnap, .. } =>
    (old.commands[place]?.filter (isSameObject ·.command elabSnap)).getDM (Finished.of elabSnap fileMap)
  let messages := (parsed.zip commands).foldl (fun log (p, c) => log ++ p.diagnostics.msgLog ++ c.messages.get) {}
  let state := { last.elabSnap.resultSnap.get.cmdState with messages, infoState.trees := trees.toPArray' }
  return (state, { old with commands })

def Underway.start (file : Opened) (old? : Option Version) (exportsAhead : Bool) : IO Underway := do
  dropsUnfinishedRef.set old?.isSome
  let reached? : Option Progress ← if exportsAhead then some <$> IO.mkRef none else pure none
  progressRef.set reached?
  let snapshots ← Language.Lean.processCommands file.input file.parser { file.commands with messages := {} }
    (old?.map fun old => (old.file.input, old.snapshots))
  let state ← IO.mapTask (lastState · file.input.fileMap (old?.elim {} (·.findings))) snapshots .dedicated
  let ahead ← reached?.mapM (Ahead.start snapshots (IO.hasFinished state))
  return { file, snapshots, ahead, state, order := old?.elim #[] (·.order) }

/-- Waits until Lean has finished, or there is more to export. Says whether it wrote the file `export`. -/
partial def Underway.advance (underway : Underway) : IO (Bool × Underway) := do
  let some ahead := underway.ahead | return (false, underway)
  let underway := { underway with ahead := none }
  let tick ← (IO.sleep 5).asTask .dedicated
  discard <| IO.waitAny [underway.state.map (sync := true) fun _ => (), tick]
  if ← IO.hasFinished underway.state then return (false, { underway with ahead })
  let (wrote, ahead) ← ahead.step underway.order underway.file.setup.registered
  if wrote then return (true, { underway with ahead }) else Underway.advance { underway with ahead }

def Underway.finish (underway : Underway) : IO (Compiled × Version) := do
  let { file, snapshots, state, order, ahead } := underway
  let (state, findings) ← IO.ofExcept (← IO.wait state)
  -- A file with an error is not described, so its constants are not searched.
  let own := if state.messages.hasErrors then #[] else ownConstants state.env
  let sorries := findings.sorries.insertMany (own.map fun info => (info.name, info, findings.hasSorry info))
  let findings := { findings with sorries }
  let goals := findings.commands.flatMap (·.goals)
  let order := if order.isEmpty then ahead.elim #[] (·.exporter.order) else order
  let exported ← IO.mkRef order
  let compiled ← conclude file state goals (keep := false) (hasSorry := findings.hasSorry) fun own locate solution? => do
    let exporter := (ahead.map (·.exporter)).filter (·.isPartOf own) |>.getD {}
    let exporter ← pure (exporter.add (inOrder order (own.qsort (·.name.lt ·.name))) locate)
    exported.set (exporter.toOption.elim #[] (·.order))
    return exporter >>= (·.bytes locate solution?)
  let trees := state.infoState.trees.toArray
  return (compiled, { file, snapshots := snapshots.get, trees, findings, order := ← exported.get })

end Lemmata
