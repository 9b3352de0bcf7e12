import Lemmata.Engine.Elaborate

/-!
Untrusted: elaborates a file one command at a time, for the questions that are about its parts.
-/

namespace Lemmata
open Lean Elab

/-- A command, with the states around it. `after` has this command's messages and info trees alone. -/
structure Step where
  stx : Syntax
  before : Command.State
  after : Command.State

/-- The first error in `log`, or nothing. -/
def firstError (log : MessageLog) : IO String := do
  let some message := log.toList.find? (·.severity == .error) | return ""
  return s!"{message.pos.line}:{message.pos.column}: {(← message.data.toString).trimAscii}"

/-- Folds over the commands of a file, which may have errors. Also gives the last environment. -/
def foldCommands {α} (file : Opened) (init : α) (visit : α → Step → IO α) : IO (α × Environment) := do
  let { input, commands, .. } := file
  if commands.messages.hasErrors then throw (.userError (← firstError commands.messages))
  let inOrder (scope : Command.Scope) := { scope with opts := Elab.async.set scope.opts false }
  let mut before := { commands with scopes := commands.scopes.map inOrder, infoState.enabled := true }
  let mut parser := file.parser
  let mut result := init
  repeat
    let { opts, currNamespace, openDecls, .. } := before.scopes.head!
    let (stx, next, parseLog) :=
      Parser.parseCommand input { env := before.env, options := opts, currNamespace, openDecls } parser {}
    let context : Command.Context :=
      { cmdPos := parser.pos, fileName := input.fileName, fileMap := input.fileMap, snap? := none, cancelTk? := none }
    let state ← IO.mkRef before
    discard <| (withLogging (Command.elabCommandTopLevel stx) context state).toBaseIO
    let after ← state.get
    let after := { after with messages := parseLog ++ after.messages, infoState := after.infoState.substituteLazy.get }
    result ← visit result { stx, before, after }
    if Parser.isTerminalCommand stx then break
    before := after
    parser := next
  return (result, before.env)

/-- The outermost nodes that satisfy `wanted`. What a quotation holds is only data. -/
partial def nodesOf (wanted : Syntax → Bool) (stx : Syntax) : Array Syntax :=
  if wanted stx then #[stx] else if stx.isQuot then #[] else stx.getArgs.flatMap (nodesOf wanted)

def startOf (stx : Syntax) : Nat := (stx.getPos?.getD 0).byteIdx
def stopOf (stx : Syntax) : Nat := (stx.getTailPos?.getD 0).byteIdx

/-- Whether `stx` has the shape of `def`, `theorem`, or a library's own `lemma`. -/
def isDeclaration (stx : Syntax) : Bool :=
  stx[0].isOfKind ``Parser.Command.declModifiers && stx.getNumArgs == 2

/-- The name that a declaration is given. An instance may have none. -/
def declId? (declaration : Syntax) : Option Syntax :=
  declaration[1].getArgs.findSome? fun part => [part, part[0]].find? (·.isOfKind ``Parser.Command.declId)

/-- Each constant in `env` that the file has made, and that is not `known`. -/
def newConstants (env : Environment) (known : Std.HashSet Name) : Array ConstantInfo :=
  let new := env.toKernelEnv.constants.foldStage2 (fun new n c => if known.contains n then new else new.push c) #[]
  new.qsort (·.name.lt ·.name)

/-- The constant that a declaration is about, among those that its command made. -/
def declaredBy (declaration : Syntax) (made : Array ConstantInfo) (env : Environment) (fileMap : FileMap) :
    Option ConstantInfo :=
  let name := (declId? declaration).getD declaration[1][1]
  let position := fileMap.toPosition ⟨startOf name⟩
  made.find? fun c => (declRangeExt.find? (level := .server) env c.name).any (·.selectionRange.pos == position)

end Lemmata
