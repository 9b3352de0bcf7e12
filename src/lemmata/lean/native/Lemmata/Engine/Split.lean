import Lemmata.Engine.Elaborate
import Lemmata.Engine.Split.Close
import Lemmata.Engine.Split.Holes
import Lemmata.Engine.Split.Print
import Lemmata.Engine.Split.Repair
import Lemmata.Judge.Register

/-!
Untrusted: proposes a statement for each `sorry` of a file. The statements and the rewritten file are
then judged like any others, so a mistake here can only cost a refusal.
-/

namespace Lemmata.Split
open Lean Elab Meta

structure Argument where
  /-- As `expose_names` has it. -/
  name : String
  isHidden : Bool
  /-- An instance that Lean finds by itself. -/
  isInferred : Bool
  deriving ToJson

structure Statement extends Wording where
  arguments : Array Argument
  /-- Whether it can only be applied with `@`. -/
  isExplicit : Bool
  /-- The registered modules whose constants it mentions. -/
  modules : Array String
  /-- The goal without its hypotheses, in the form by which the judge knows equal types. Empty if it has none. -/
  bare : Array Nat
  bareArguments : Array Argument
  deriving ToJson

/-- Why a goal cannot be a statement. lean/holes.py has the words for each cause. -/
structure Obstacle where
  cause : String
  subject : String := ""
  /-- The variable or hypothesis at fault, if the goal itself is not. -/
  holder : String := ""
  deriving ToJson

/-- What all holes of a file share. -/
structure File where
  /-- The theorem that the file is for. -/
  parent : Name
  destination : Destination
  registered : NameMap String
  solution? : Option ConstantInfo

def File.isOwn (file : File) (name : Name) : Bool := !file.destination.env.contains name

/-- Inlines the file's own lemmas, and what Lean generated for its patterns. -/
def File.inline (file : File) (e : Expr) : CoreM Expr := do
  inlined (← getEnv) (e := e) fun info => file.isOwn info.name
    && (info.isTheorem || (privateToUserName info.name).components.any (·.isInternalDetail))

def refuseUnliftable (file : File) (e : Expr) (holder : String := "") : ExceptT Obstacle MetaM Unit := do
  let e ← file.inline e
  if e.hasMVar then throwThe Obstacle { cause := "metavariables", holder }
  if e.hasSorry then throwThe Obstacle { cause := "holds_sorry", holder }
  for id in (collectFVars {} e).fvarIds do
    let decl ← id.getDecl
    if decl.isAuxDecl then throwThe Obstacle { cause := "recursive", subject := toString decl.userName, holder }
  if let some name := e.getUsedConstants.find? file.isOwn then
    throwThe Obstacle { cause := "own_definition", subject := toString (privateToUserName name), holder }

/-- `written` has the names that the file can use without `expose_names`. -/
def argumentsOf (written : LocalContext) (decls : Array LocalDecl) : MetaM (Array Argument) :=
  decls.filter (!·.isLet) |>.mapM fun decl => return {
    name := toString (← withOptions (fun _ => {}) <| ppExpr decl.toExpr)
    isHidden := (written.get! decl.fvarId).userName != decl.userName
    isInferred := ← pure decl.binderInfo.isInstImplicit <&&> isInferred decl }

def File.moduleOf? (file : File) (name : Name) : Option String :=
  let env := file.destination.env
  env.getModuleIdxFor? name >>= (env.header.modules[·]?) >>= (file.registered.find? ·.module)

def File.normalForm (file : File) (type : Expr) : Array Nat :=
  let statement := normalType #[] (.axiomInfo { name := .anonymous, levelParams := [], type, isUnsafe := false })
  let locate (name : Name) :=
    ((file.moduleOf? name).elim (if name == statement.name then .own else .library) .module, name)
  (Export.write #[statement] locate).toOption.elim #[] (·.data.map (·.toNat))

def statementOf (file : File) (goal : Expr) (written : LocalContext) : ExceptT Obstacle MetaM Statement := do
  refuseUnliftable file goal
  unless ← isProp goal do throwThe Obstacle { cause := "not_a_proposition" }
  let over (decls : Array LocalDecl) := mkForallFVars (decls.map (·.toExpr)) goal
  let whole ← over (← visibleDecls)
  if file.solution?.any (·.type == whole) then throwThe Obstacle { cause := "is_target" }
  let kept ← neededFor goal
  for decl in kept do
    (decl.value?.toArray.push decl.type).forM (refuseUnliftable file · (toString decl.userName))
  let type ← over kept
  let plain ← file.inline type
  let some wording ← wordingOf? type plain file.destination | throwThe Obstacle { cause := "unprintable" }
  let mentioned ← neededFor goal (bare := true)
  let bare ← file.inline (← over mentioned)
  return { wording with
    arguments := ← argumentsOf written kept
    isExplicit := (goal.isForall && !goal.binderInfo.isExplicit)
      || (← kept.anyM fun decl => pure decl.binderInfo.isInstImplicit <&&> notM (isInferred decl))
    modules := plain.getUsedConstants.filterMap file.moduleOf?
    bare := if mentioned.size == kept.size || goal.isFalse then #[] else file.normalForm bare
    bareArguments := ← argumentsOf written mentioned }

structure Lifted where
  /-- As line and column: where the `sorry` starts and ends. -/
  span : List (Nat × Nat)
  isTactic : Bool
  isTight : Bool
  isUnderImplicit : Bool
  haveName : Option String
  /-- Whether an import declares `<parent>_<haveName>`. -/
  isNameImported : Bool
  goal : String
  /-- Whether the goal still had metavariables when the `sorry` closed it. -/
  isUnsettled : Bool
  /-- A hypothesis that is the goal, so that no statement is needed. -/
  assumption : Option Argument := none
  statement : Option Statement := none
  obstacle : Option Obstacle := none
  deriving ToJson

def isInExample (hole : Hole) : Bool := hole.context.parentDecl?.any (privateToUserName · matches .str _ "_example")

def lift (file : File) (fileMap : FileMap) (site? : Option Site) (hole : Hole) : IO Lifted :=
  hole.context.runMetaM hole.term.lctx do
    let goal := (← inferType hole.term.expr).cleanupAnnotations.headBeta
    let shown ← try toString <$> ppGoal (← mkFreshExprMVar goal).mvarId! catch _ => pure ""
    let haveName := site?.bind (·.haveName)
    let lifted : Lifted := {
      span := [hole.range.start, hole.range.stop].map fileMap.toPosition |>.map fun p => (p.line, p.column)
      isTactic := site?.any (·.isTactic), isTight := site?.any (·.isTight)
      isUnderImplicit := site?.any hole.isUnderImplicit, isUnsettled := hole.isUnsettled
      haveName, isNameImported := haveName.any fun name => !file.isOwn (file.parent.appendAfter s!"_{name}")
      goal := shown }
    if site?.isNone then return { lifted with obstacle := some { cause := "from_macro" } }
    if isInExample hole then return { lifted with obstacle := some { cause := "unused" } }
    if goal.hasMVar || hole.term.lctx.any (·.type.hasExprMVar) then
      return { lifted with obstacle := some { cause := "metavariables" } }
    let (lctx, instances) ← asBinders
    withLCtx lctx instances <| withExposedNames do
      if let some decl := (← visibleDecls).findRev? (·.type == goal) then
        if ← isProp goal then return { lifted with assumption := (← argumentsOf lctx #[decl])[0]? }
      match ← (statementOf file goal lctx).run with
      | .ok statement => return { lifted with statement }
      | .error obstacle => return { lifted with obstacle }

structure Result where
  notes : Array Note
  /-- For a file with errors, if they were asked for. -/
  repairs : Array Edit := #[]
  holes : Array Lifted := #[]
  /-- Line and column, unless the header is empty. -/
  headerEnd : Option (Nat × Nat) := none
  /-- The names that the file declares. -/
  declared : Array String := #[]
  deriving ToJson

/-- Elaborates the rest of the file. Past `limit` goals, it lifts none. -/
def split (opened : Opened) (parent : Name) (limit : Nat) (wantsRepairs : Bool) : IO Result := do
  let fileMap := opened.input.fileMap
  let (header, _) ← parseHeader opened.input
  let state ← IO.processCommands opened.input opened.parser { opened.commands with messages := {} }
  let { env, messages, infoState, .. } := state.commandState
  let log := opened.commands.messages ++ messages
  let notes ← notesOf log infoState.trees fileMap
  let commands := infoState.trees.toArray.filterMap (·.findInfo? (· matches .ofCommandInfo _)) |>.map (·.stx)
  if log.hasErrors then
    unless wantsRepairs do return { notes }
    return { notes, repairs := ← repairsOf log commands infoState.trees.toArray fileMap }
  let own := env.toKernelEnv.constants.foldStage2 (fun own _ info => own.push info) #[]
  let labels ← labelsIn own
  let sites := (commands.forM (sitesIn ·)).run {} |>.2
  let holes := ((infoState.trees.forM holesIn).run #[]).2.filter fun hole => isInExample hole || hole.isAmong labels
  let file : File := {
    parent
    destination := {
      name := parent.appendAfter "_part1", env := opened.commands.env, opts := opened.commands.scopes.head!.opts }
    registered := opened.setup.registered
    solution? := own.find? (privateToUserName ·.name == `solution) }
  let holes : Array Lifted ←
    if let some hole := holes[limit]? then
      pure #[{ ← lift file fileMap none hole with obstacle := some { cause := "too_many" } }]
    else holes.mapM fun hole => lift file fileMap sites[hole.range]? hole
  return {
    notes, holes
    headerEnd := header.raw.getTailPos?.map fileMap.toPosition |>.map fun p => (p.line, p.column)
    declared := own.map (toString <| privateToUserName ·.name) }

end Lemmata.Split
