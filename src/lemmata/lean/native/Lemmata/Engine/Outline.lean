import Lean.DefEqAttrib
import Lean.Elab.GuardMsgs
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
  isProtected : Bool
  isNonempty : Bool
  doc : String
  holdsSorry : Bool
  typeHoldsSorry : Bool
  defeq : String
  typeUses : Array String
  uses : Array String
  deriving ToJson

structure Declaration where
  constant : String
  start : Nat
  stop : Nat
  afterDoc : Nat
  attributeList : Option (Nat × Nat)
  attributes : Array (Nat × Nat)
  body : Nat
  keyword : Nat × Nat
  name : Nat × Nat
  signatureEnd : Option Nat
  value : Option Nat
  binders : Array String
  instanceAttribute : String
  localAttributes : Array String
  deriving ToJson

structure Derived where
  constant : String
  original : String
  madeBy : Option (Nat × Nat)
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
  included : List String
  words : String
  signatureWords : String
  guards : Array (Nat × Nat)
  error : String
  privates : Array (Nat × Nat)
  publics : Array (Nat × Nat)
  constants : Array Constant
  declarations : Array Declaration
  derived : Array Derived
  mentions : Array Mention
  deriving ToJson

/-- A constant's module and name, unless it is the library's. -/
def identify (setup : Setup) (env : Environment) (name : Name) : Option String := do
  guard (env.contains name (skipRealize := false))
  let module := (env.getModuleIdxFor? name >>= (env.header.modules[·]?)).elim setup.module (·.module)
  guard (module == setup.module || setup.registered.contains module)
  return s!"{module}/{name}"

def constantOf (setup : Setup) (env : Environment) (holdsSorry : Bool) (info : ConstantInfo) : IO Constant := do
  let name := privateToUserName info.name
  let (inType, inAll) := (constantsIn #[info.type], dependencies info)
  let ids (names : Array Name) := (Std.HashSet.ofArray names).toArray.filterMap (identify setup env)
  let ask (question : MetaM Bool) : IO Bool := do
    let answer := tryCatchRuntimeEx question fun _ => pure false
    return (← answer.run'.toIO { fileName := "", fileMap := default } { env }).1
  let isFact ← if info.isAxiom then ask (Meta.isProp info.type) else pure info.isTheorem
  let isNonempty ← pure (holdsSorry && !isFact && !name.isInternalDetail) <&&> ask do
    Meta.forallTelescope info.type fun _ result => do
      return (← Meta.synthInstance? (← Meta.mkAppM ``Nonempty #[result])).isSome
  return {
    id := s!"{setup.module}/{info.name}", name := toString name, parts := name.components.map (·.toString false)
    universes := info.levelParams.map toString, isPrivate := isPrivateName info.name
    generated := name.components.any (·.isInternalDetail) || isReservedName env info.name || isReservedName env name
    isFact, isNonempty, isAxiom := info.isAxiom, isProtected := isProtected env info.name
    doc := (← findSimpleDocString? env info.name).getD ""
    holdsSorry := inAll.contains ``sorryAx, typeHoldsSorry := inType.contains ``sorryAx
    defeq :=
      if defeqAttr.hasTag env info.name then "defeq"
      else if backwardDefeqAttr.hasTag env info.name then "backward_defeq" else ""
    typeUses := ids inType, uses := ids inAll }

def isLocal (stx : Syntax) : Bool := !(nodesOf (·.isOfKind ``Term.local) stx).isEmpty

def spanOf (stx : Syntax) : Nat × Nat := (startOf stx, stopOf stx)

def isValue (stx : Syntax) : Bool :=
  [``Command.declValSimple, ``Command.declValEqns, ``Command.whereStructInst].contains stx.getKind

/-- A hash of the tokens, without docstrings and what `skips` selects. Comments and layout do not count. -/
partial def wordsOf (skips : Syntax → Bool) (stx : Syntax) (sum : UInt64 := 7) : UInt64 :=
  match stx with
  | .atom _ text => mixHash sum (hash text)
  | .ident _ _ name _ => mixHash sum (hash (toString name))
  | .node _ kind parts =>
    if kind == ``Command.docComment || skips stx then sum
    else parts.foldl (fun sum part => wordsOf skips part sum) sum
  | .missing => sum

/-- The variables that are in scope where a declaration's value starts, each as an argument to write. -/
def bindersOf (step : Step) (value : Syntax) : Array String := Id.run do
  let isInside (stx : Syntax) := startOf value ≤ startOf stx && stopOf stx ≤ stopOf value
  let first? : Option Info := step.after.infoState.trees.toList.findSome? fun tree =>
    tree.findInfo? fun info => (info matches .ofTermInfo _ | .ofTacticInfo _) && isInside info.stx
  let context : LocalContext := match first? with
    | some (.ofTermInfo term) => term.lctx
    | some (.ofTacticInfo tactic) => (tactic.goalsBefore.head? >>= tactic.mctxBefore.findDecl?).elim {} (·.lctx)
    | _ => {}
  return context.foldl (init := #[]) fun found decl =>
    let isHidden := decl.userName.hasMacroScopes || (context.findFromUserName? decl.userName).any (·.index != decl.index)
    if decl.isAuxDecl then found
    else found.push (if !isHidden then toString decl.userName else if decl.binderInfo.isInstImplicit then "_" else "‹_›")

def attributesOf (stx : Syntax) : Array Syntax := nodesOf (·.isOfKind ``Term.attrInstance) stx

def declarationOf (step : Step) (stx : Syntax) (constant : String) (text : String) : Declaration :=
  let (modifiers, body) := (stx[0], stx[1])
  let isInstance := body.isOfKind ``Command.instance
  let keyword := body[if isInstance then 1 else 0]
  let source (part : Syntax) := String.Pos.Raw.extract text ⟨startOf part⟩ ⟨stopOf part⟩
  let attributes := (attributesOf modifiers).filter isLocal |>.map source
  let priority := if body[2].isNone then "" else s!" {source body[2][0][3]}"
  let kind := if body[0][0].isNone then "" else s!"{source body[0]} "
  let instanceAttribute := if isInstance then s!"{kind}instance{priority}" else ""
  let value? := (nodesOf isValue body)[0]?
  let noName := max (stopOf keyword) (stopOf body[2])
  { constant, instanceAttribute, start := startOf stx, stop := stopOf stx, body := startOf body, keyword := spanOf keyword
    afterDoc := startOf (mkNullNode ((modifiers.getArgs.extract 1).push body))
    attributeList := modifiers[1].getOptional?.map spanOf, attributes := (attributesOf modifiers).map spanOf
    name := (declId? stx).elim (noName, noName) (spanOf ·[0])
    value := value?.map startOf, binders := value?.elim #[] (bindersOf step)
    signatureEnd := (body.getArgs.find? (·.isOfKind ``Command.declSig)).map stopOf
    localAttributes := if isInstance && isLocal body[0] then attributes.push instanceAttribute else attributes }

/--
The theorems that a command makes with no declaration of their own: the twins that an attribute such as `to_additive`
copies from another, and those of a macro that has a syntax of its own. What only applies a sibling is not among them.
-/
def derivedOf (file : Opened) (step : Step) (made : Array ConstantInfo) : Array Derived := Id.run do
  let (env, fileMap) := (step.after.env, file.input.fileMap)
  let id (name : Name) := s!"{file.setup.module}/{name}"
  let written := (nodesOf isDeclaration step.stx).map fun stx => (stx, declaredBy stx made env fileMap)
  let isAuxiliary (info : ConstantInfo) := (privateToUserName info.name).isInternalDetail
    && made.any fun other => other.name != info.name && (dependencies other).contains info.name
  made.filterMap fun info => do
    guard (info.isTheorem && !isAuxiliary info && !isReservedName env info.name)
    guard (written.all (·.2.all (·.name != info.name)))
    let uses := dependencies info
    guard (made.all fun other => !other.isTheorem || isAuxiliary other || !uses.contains other.name)
    let place := fileMap.ofPosition (← declRangeExt.find? (level := .server) env info.name).selectionRange.pos
    if written.isEmpty then return { constant := id info.name, original := "", madeBy := none }
    written.findSome? fun (stx, original?) => do
      let maker ← (attributesOf stx[0]).find? fun a => startOf a ≤ place.byteIdx && place.byteIdx < stopOf a
      return { constant := id info.name, original := id (← original?).name, madeBy := spanOf maker }

/-- The constant that a term names. Inside its own definition, a recursive one is still a variable. -/
def namedBy (term : TermInfo) : Option Name :=
  match term.expr.getAppFn' with
  | .const name _ => name
  | .fvar id => term.lctx.auxDeclToFullName.get? id
  | _ => none

partial def identifiersIn (stx : Syntax) : Array Syntax :=
  if stx.isIdent then #[stx] else if stx.isAntiquot then #[] else stx.getArgs.flatMap identifiersIn

/-- What the text names and the notation that it uses. Neither need show in the finished term. -/
def mentionsOf (setup : Setup) (step : Step) : Array Mention := Id.run do
  let add (found : Std.HashSet Mention) (name : Name) (stx : Syntax) (spelled : Bool) :=
    (identify setup step.after.env name).elim found fun constant => found.insert { constant, stop := stopOf stx, spelled }
  let mut found := {}
  for stx in step.stx.topDown do
    if let .node _ kind _ := stx then found := add found kind stx false
  -- A quotation is not elaborated, and its names get the meaning that they have where it stands.
  let { opts, currNamespace, openDecls, .. } := step.before.scopes.head!
  for stx in (nodesOf (·.isQuot) step.stx).flatMap (·.getArgs.flatMap identifiersIn) do
    for (name, fields) in ResolveName.resolveGlobalName step.before.env opts currNamespace openDecls stx.getId do
      found := add found name stx fields.isEmpty
  for tree in step.after.infoState.trees do
    found := tree.foldInfo (init := found) fun _ info found => Id.run do
      let .ofTermInfo term := info | found
      let some name := namedBy term | found
      let stx := if term.stx.isOfKind ``Term.dotIdent then term.stx[1] else term.stx
      let isWritten := stx.isIdent && stx.getHeadInfo matches .original ..
      add found name stx (isWritten && stx.getId.components.getLast? == name.components.getLast?)
  -- Each command elaborates all of the section's variables again, whether it uses them or not.
  return found.toArray.filter fun m => startOf step.stx < m.stop && m.stop ≤ stopOf step.stx

def isDeclaring (stx : Syntax) : Bool := isDeclaration stx || stx.isOfKind ``Command.mutual

/-- The command without what stands before it: `open ... in`, `#guard_msgs in`, or a macro that takes a declaration. -/
partial def coreOf (stx : Syntax) : Syntax :=
  if isDeclaring stx || stx.getNumArgs == 0 then stx else
  let inner := coreOf stx.getArgs.back!
  if stx.isOfKind ``Command.in || stx.isOfKind ``guardMsgsCmd || isDeclaring inner then inner else stx

/-- The span of each `#guard_msgs in` before the command. -/
partial def guardsOf (stx : Syntax) : Array (Nat × Nat) :=
  if stx.isOfKind ``guardMsgsCmd then (guardsOf stx.getArgs.back!).push (startOf stx, startOf stx.getArgs.back!)
  else if stx.isOfKind ``Command.in then guardsOf stx[2] else #[]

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
    || isDeclaring core && !(guardsOf step.stx).isEmpty
  match compare step.before.scopes.length step.after.scopes.length with
  | .lt => "open"
  | .gt => "close"
  | .eq =>
    if core.isOfKind ``Command.moduleDoc then "prose"
    else if core[1].isOfKind ``Command.example then "example"
    else if (isQuery && !declares) || isTerminalCommand core then "query"
    else if !isDeclaring core && isContext step core then "context"
    else "content"

def commandOf (file : Opened) (step : Step) (made : Array ConstantInfo) : IO Command := do
  let { stx, before, after } := step
  let { fileMap, .. } := file.input
  let env := after.env
  let constants ← made.mapM (constantOf file.setup env (made.any fun c => (dependencies c).contains ``sorryAx))
  let opened := after.scopes.head!.openDecls.filter (!before.scopes.head!.openDecls.contains ·)
  let spans (nodes : Array Syntax) := nodes.map spanOf
  let exposure := if stx.isOfKind ``Command.section then #[stx[0][0], stx[0][1]] else #[]
  return {
    constants, role := roleOf step (constants.any (!·.generated))
    start := startOf stx, core := startOf (coreOf stx), stop := stopOf stx
    line := (fileMap.toPosition ⟨startOf stx⟩).line
    scopes := after.scopes.reverse.tail.map fun s => if s.header.isEmpty then "" else toString (Name.mkSimple s.header)
    opens := opened.filterMap fun | .simple name _ => some (toString name) | _ => none
    included := before.scopes.head!.includedVars.map (toString ·.eraseMacroScopes)
    words := toString (wordsOf (fun _ => false) stx), signatureWords := toString (wordsOf isValue stx)
    guards := guardsOf stx, derived := derivedOf file step made
    error := ← firstError after.messages
    privates := spans (nodesOf (·.isOfKind ``Command.private) stx)
    publics := spans (nodesOf (·.isOfKind ``Command.public) stx ++ exposure.filter (!·.isNone))
    declarations := (nodesOf isDeclaration stx).filterMap fun declaration =>
      (declaredBy declaration made env fileMap).map fun c =>
        declarationOf step declaration s!"{file.setup.module}/{c.name}" fileMap.source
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
