import Lean.Elab.Frontend
import Lean.PrettyPrinter

/-!
Writes a type as the signature of a theorem, as plainly as it can be while Lean still reads it back the same.
-/

namespace Lemmata.Split
open Lean Elab Meta PrettyPrinter

/-- The file that a statement will have. -/
structure Destination where
  /-- It sees the imports, and nothing that the file with the holes declares or opens. -/
  env : Environment
  opts : Options
  /-- Like its name, which decides the namespace that its type is read in. -/
  name : Name

/-- Replaces the chosen constants by their values. -/
partial def inlined (env : Environment) (chosen : ConstantInfo → Bool) (e : Expr) : CoreM Expr :=
  Core.transform e (pre := fun e => do
    let .const name levels := e.getAppFn | return .continue
    let some info := (env.find? name).filter (fun info => chosen info && info.hasValue true) | return .continue
    return .visit <| ((info.value! true).instantiateLevelParams info.levelParams levels).beta e.getAppArgs)

/-- Ever more explicit ways to print, as options. -/
def styles : List Options :=
  let on (names : List Name) (opts : Options) := names.foldl (·.setBool · true) opts
  let plain := on [`pp.deepTerms] (Options.empty.set `pp.maxSteps (10 ^ 6 : Nat))
  let binders := on [`pp.funBinderTypes, `pp.letVarTypes] plain
  let casts := on [`pp.coercions.types, `pp.structureInstanceTypes] binders
  let constructors := on [`pp.proofs.withType] (casts.setBool `pp.structureInstances false)
  let numerals := on [`pp.numericTypes]
  [plain, binders, casts, numerals casts, constructors, numerals constructors, on [`pp.analyze] plain,
   on [`pp.proofs] (numerals constructors), on [`pp.explicit] binders, on [`pp.explicit, `pp.proofs] binders,
   on [`pp.all] plain]

/-- Lean prints `⋯` for a proof inside a type. Any proof will do there, and a tactic is shorter than its term. -/
def withProofsFilled (signature : String) : List String :=
  if !signature.contains '⋯' then [signature] else
  let filled := ["by omega", "by first | assumption | omega | decide | grind"].map fun proof =>
    signature.replace "(⋯ :" s!"({proof} :" |>.replace "⋯" s!"({proof})"
  -- It may be part of a string.
  if signature.contains '"' then filled ++ [signature] else filled

def withoutInstanceNames : Expr → Expr
  | .forallE name type body info =>
    .forallE (if info.isInstImplicit then addMacroScope .anonymous name 1 else name) type (withoutInstanceNames body) info
  | e => e

/--
Renames each leading binder that repeats a name, or has one that cannot be written. Lean would print it with a `✝`.
A hypothesis may keep such a name, since it is printed as an arrow.
-/
def withDistinctNames (type : Expr) (used : NameSet := {}) : Expr :=
  match type with
  | .forallE name domain body info =>
    if (name.hasMacroScopes || used.contains name) && info.isExplicit && !body.hasLooseBVar 0
        || name.hasMacroScopes && info.isInstImplicit then
      .forallE name domain (withDistinctNames body used) info
    else
      let plain := name.eraseMacroScopes
      let candidates := plain :: (List.range used.size).map fun i => plain.appendIndexAfter (i + 1)
      let name := (candidates.find? (!used.contains ·)).getD plain
      .forallE name domain (withDistinctNames body (used.insert name)) info
  | e => e

/-- Asks for a type on each term like `[]` or `none`, whose text gives no hint of it. -/
def withConstantsTyped (type : Expr) : MetaM Expr :=
  Meta.transform type (post := fun e => do
    if e.isAppOfArity ``List.cons 3 then return .done (e.updateApp! e.appFn! e.appArg!.consumeMData)
    unless e.isApp && e.getAppFn.isConst do return .done e
    let info ← getFunInfoNArgs e.getAppFn e.getAppNumArgs
    if ← pure (info.paramInfo.any (·.isExplicit)) <||> isProof e <||> isTypeFormer e then return .done e
    if (← isClass? (← inferType e)).isSome then return .done e
    return .done (.mdata (KVMap.empty.setBool `pp.analysis.needsType true) e))

/-- What follows a theorem's name, up to its `:=`. -/
def signatureOf (type : Expr) (destination : Destination) (style : Options) : MetaM String := do
  let universes := (collectLevelParams {} type).params.toList.map toString
  let universes := if universes.isEmpty then "" else ".{" ++ ", ".intercalate universes ++ "}"
  withTheReader Core.Context ({ · with currNamespace := destination.name.getPrefix, openDecls := [] }) do
  withOptions (fun _ => style) <| withLCtx {} #[] do
    let type := withDistinctNames type
    let type := if getPPExplicit style || getPPAnalyze style then type else withoutInstanceNames type
    let type ← if getPPCoercionsTypes style && !getPPAll style then withConstantsTyped type else pure type
    let (stx, _) ← delabCore type (delab := Delaborator.delabForallParamsWithSignature fun binders goal =>
      return (← `(Parser.Command.declSig| $binders* : $goal)).raw)
    let column := s!"theorem {destination.name}{universes}".length
    let text := (Format.group (← ppTerm ⟨stx⟩)).pretty 100 (indent := 2) column
    return universes ++ (if text.front.isWhitespace then "" else " ") ++ text

/-- The type that `text` gives the statement, free of the helpers that Lean made for it. -/
def readBack (text : String) (destination : Destination) : CoreM (Option Expr) := do
  let commands := Command.mkState destination.env {} (Elab.async.set destination.opts false)
  let { env, messages, .. } := (← IO.processCommands (Parser.mkInputContext text "") {} commands).commandState
  if messages.hasErrors then return none
  (env.find? destination.name <|> env.find? (mkPrivateName env destination.name)).mapM fun info =>
    inlined env (!destination.env.contains ·.name) info.type

structure Wording where
  /-- What goes before the theorem. -/
  preface : String
  signature : String
  deriving ToJson

/-- `plain` is `type` with the helpers of the file inlined, such as those of a `match`. -/
def wordingOf? (type plain : Expr) (destination : Destination) : MetaM (Option Wording) := do
  let classical := if plain.getUsedConstants.contains ``Classical.propDecidable then ["open Classical in\n"] else []
  let own ← getEnv
  let attempts := (if type == plain then [] else styles.take 6 |>.map (type, own, ·))
    ++ styles.map (plain, destination.env, ·)
  let mut tried : Std.HashSet String := {}
  for (shown, env, style) in attempts do
    let some signature ← attempt (withEnv env <| some <$> signatureOf shown destination style) | continue
    if tried.contains signature then continue
    tried := tried.insert signature
    for (preface, signature) in ("" :: classical).flatMap fun preface => (withProofsFilled signature).map (preface, ·) do
      let found ← attempt do
        let some read ← readBack s!"{preface}theorem {destination.name}{signature} := sorry" destination | return none
        return if !read.hasSorry && (← isDefEq read plain) then some { preface, signature : Wording } else none
      if found.isSome then return found
  return none
where
  attempt {α} (act : MetaM (Option α)) : MetaM (Option α) :=
    tryCatchRuntimeEx (withCurrHeartbeats act) fun _ => return none

end Lemmata.Split
