import Lean.DefEqAttrib
import Lemmata.Engine.Commands
import Lemmata.Judge.Walk

/-!
Untrusted: what each command of an ordinary file is, what it declares and what it needs, so that
`lemmata import` can cut the file up. Positions are in bytes. lean/outline.py explains the fields.
-/

namespace Lemmata.Outline
open Lean Elab Parser

structure Constant where
  id : String
  name : String
  parts : List String
  universes : List String
  isPrivate : Bool
  generated : Bool
  isFact : Bool
  isAxiom : Bool
  holdsSorry : Bool
  typeHoldsSorry : Bool
  defeq : String
  typeUses : Array String
  uses : Array String
  deriving ToJson

structure Declaration where
  constant : String
  start : Nat
  afterDoc : Nat
  attributes : Option Nat
  keyword : Nat × Nat
  nameAt : Nat
  named : Bool
  signatureEnd : Option Nat
  localAttributes : Array String
  deriving ToJson

structure Mention where
  constant : String
  stop : Nat
  spelled : Bool
  deriving ToJson, BEq, Hashable

structure Command where
  role : String
  start : Nat
  core : Nat
  stop : Nat
  line : Nat
  scopes : List String
  opens : List String
  error : String
  privates : Array (Nat × Nat)
  publics : Array (Nat × Nat)
  constants : Array Constant
  declarations : Array Declaration
  mentions : Array Mention
  deriving ToJson

/-- A constant's module and name, unless it is the library's. -/
def identify (setup : Setup) (env : Environment) (name : Name) : Option String := do
  guard (env.contains name (skipRealize := false))
  let module := (env.getModuleIdxFor? name >>= (env.header.modules[·]?)).elim setup.module (·.module)
  guard (module == setup.module || setup.registered.contains module)
  return s!"{module}/{name}"

def constantOf (setup : Setup) (env : Environment) (info : ConstantInfo) : IO Constant := do
  let name := privateToUserName info.name
  let (inType, inAll) := (constantsIn #[info.type], dependencies info)
  let ids (names : Array Name) := (Std.HashSet.ofArray names).toArray.filterMap (identify setup env)
  let isProp := (·.1) <$> (Meta.isProp info.type).run'.toIO { fileName := "", fileMap := default } { env }
  let isFact ← if info.isAxiom then isProp else pure info.isTheorem
  return {
    id := s!"{setup.module}/{info.name}", name := toString name, parts := name.components.map (·.toString false)
    universes := info.levelParams.map toString, isPrivate := isPrivateName info.name
    generated := name.components.any (·.isInternalDetail) || isReservedName env info.name || isReservedName env name
    isFact, isAxiom := info.isAxiom
    holdsSorry := inAll.contains ``sorryAx, typeHoldsSorry := inType.contains ``sorryAx
    defeq :=
      if defeqAttr.hasTag env info.name then "defeq"
      else if backwardDefeqAttr.hasTag env info.name then "backward_defeq" else ""
    typeUses := ids inType, uses := ids inAll }

def isLocal (stx : Syntax) : Bool := !(nodesOf (·.isOfKind ``Term.local) stx).isEmpty

def declarationOf (stx : Syntax) (constant : String) (text : String) : Declaration :=
  let (modifiers, body) := (stx[0], stx[1])
  let isInstance := body.isOfKind ``Command.instance
  let keyword := body[if isInstance then 1 else 0]
  let source (part : Syntax) := String.Pos.Raw.extract text ⟨startOf part⟩ ⟨stopOf part⟩
  let attributes := (nodesOf (·.isOfKind ``Term.attrInstance) modifiers).filter isLocal |>.map source
  let priority := if body[2].isNone then "" else s!" {source body[2][0][3]}"
  { constant, start := startOf stx, keyword := (startOf keyword, stopOf keyword)
    afterDoc := startOf (mkNullNode ((modifiers.getArgs.extract 1).push body))
    attributes := modifiers[1].getOptional?.map (stopOf ·[0])
    nameAt := (declId? stx).elim (max (stopOf keyword) (stopOf body[2])) (stopOf ·[0])
    named := (declId? stx).isSome
    signatureEnd := (body.getArgs.find? (·.isOfKind ``Command.declSig)).map stopOf
    localAttributes := if isInstance && isLocal body[0] then attributes.push s!"local instance{priority}" else attributes }

/-- The constant that a term names. Inside its own definition, a recursive one is still a variable. -/
def namedBy (term : TermInfo) : Option Name :=
  match term.expr.getAppFn' with
  | .const name _ => name
  | .fvar id => term.lctx.auxDeclToFullName.get? id
  | _ => none

/-- What the text names and the notation that it uses. Neither need show in the finished term. -/
def mentionsOf (setup : Setup) (step : Step) : Array Mention := Id.run do
  let add (found : Std.HashSet Mention) (name : Name) (stx : Syntax) (spelled : Bool) :=
    (identify setup step.after.env name).elim found fun constant => found.insert { constant, stop := stopOf stx, spelled }
  let mut found := {}
  for stx in step.stx.topDown do
    if let .node _ kind _ := stx then found := add found kind stx false
  for tree in step.after.infoState.trees do
    found := tree.foldInfo (init := found) fun _ info found => Id.run do
      let .ofTermInfo term := info | found
      let some name := namedBy term | found
      let stx := if term.stx.isOfKind ``Term.dotIdent then term.stx[1] else term.stx
      let isWritten := stx.isIdent && stx.getHeadInfo matches .original ..
      add found name stx (isWritten && stx.getId.components.getLast? == name.components.getLast?)
  -- Each command elaborates all of the section's variables again, whether it uses them or not.
  return found.toArray.filter fun m => startOf step.stx < m.stop && m.stop ≤ stopOf step.stx

/-- The command without the `open ... in` and the like before it. -/
partial def coreOf (stx : Syntax) : Syntax := if stx.isOfKind ``Command.in then coreOf stx[2] else stx

def scopeKinds : List Name :=
  [``Command.open, ``Command.variable, ``Command.universe, ``Command.set_option, ``Command.include, ``Command.omit]

/-- Whether a command's effect ends with its section, be it Lean's own or a library's. -/
def isContext (step : Step) (core : Syntax) : Bool :=
  let extent (state : Command.State) :=
    let scope := state.scopes.head!
    (scope.openDecls.length, scope.varDecls.size, scope.levelNames.length)
  let expandsToLocal := step.after.infoState.trees.any fun tree =>
    (tree.findInfo? fun | .ofMacroExpansionInfo m => startOf m.stx == startOf core && isLocal m.output | _ => false).isSome
  scopeKinds.contains core.getKind || extent step.before != extent step.after || isLocal core || expandsToLocal
    || !(nodesOf (·.isOfKind ``Command.eraseAttr) core).isEmpty

def roleOf (step : Step) (declares : Bool) : String :=
  let core := coreOf step.stx
  let isQuery := (core.find? (·.isAtom)).any (·.getAtomVal.startsWith "#")
  match compare step.before.scopes.length step.after.scopes.length with
  | .lt => "open"
  | .gt => "close"
  | .eq =>
    if core.isOfKind ``Command.moduleDoc then "prose"
    else if core[1].isOfKind ``Command.example then "example"
    else if (isQuery && !declares) || isTerminalCommand core then "query"
    else if !(isDeclaration core || core.isOfKind ``Command.mutual) && isContext step core then "context"
    else "content"

def commandOf (file : Opened) (step : Step) (made : Array ConstantInfo) : IO Command := do
  let { stx, before, after } := step
  let { fileMap, .. } := file.input
  let env := after.env
  let constants ← made.mapM (constantOf file.setup env)
  let opened := after.scopes.head!.openDecls.filter (!before.scopes.head!.openDecls.contains ·)
  let spans (nodes : Array Syntax) := nodes.map fun node => (startOf node, stopOf node)
  let exposure := if stx.isOfKind ``Command.section then #[stx[0][0], stx[0][1]] else #[]
  return {
    constants, role := roleOf step (constants.any (!·.generated))
    start := startOf stx, core := startOf (coreOf stx), stop := stopOf stx
    line := (fileMap.toPosition ⟨startOf stx⟩).line
    scopes := after.scopes.reverse.tail.map fun s => if s.header.isEmpty then "" else toString (Name.mkSimple s.header)
    opens := opened.filterMap fun | .simple name _ => some (toString name) | _ => none
    error := ← firstError after.messages
    privates := spans (nodesOf (·.isOfKind ``Command.private) stx)
    publics := spans (nodesOf (·.isOfKind ``Command.public) stx ++ exposure.filter (!·.isNone))
    declarations := (nodesOf isDeclaration stx).filterMap fun declaration =>
      (declaredBy declaration made env fileMap).map fun c =>
        declarationOf declaration s!"{file.setup.module}/{c.name}" fileMap.source
    mentions := mentionsOf file.setup step }

end Outline

open Lean Outline in
/-- Also writes `module.olean`, errors or not, for the files that import this one. -/
def outline (file : Opened) : IO Json := do
  let ((commands, _), env) ← foldCommands file (#[], ({} : Std.HashSet Name)) fun (commands, known) step => do
    let made := newConstants step.after.env known
    return (commands.push (← commandOf file step made), known.insertMany (made.map (·.name)))
  writeModule env "module.olean"
  let (header, _, _) ← parseHeader file.input
  return json% { commands: $commands, header: $((startOf header, stopOf header)) }

end Lemmata
