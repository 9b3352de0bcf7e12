import Lemmata.Print.Statement

/-!
Trusted by a reader: prints a term with the library's notation, and shows what that notation would hide. A numeral
and a cast get their type. So does a term whose implicit arguments follow from nothing else in sight. An instance
is left out only if it is the one that Lean finds, since `2 + 2 = 5` holds for some `+`.
-/

namespace Lemmata.Print
open Lean Meta

/-- The stored terms have no attributes. These guesses let Lean find the workspace's instances, after the library's. -/
def guessAttributes (infos : Array ConstantInfo) : MetaM Unit := do
  let classes ← IO.mkRef ({} : NameSet)
  for info in infos do
    info.type.forEach fun
      | .forallE _ type _ .instImplicit =>
        type.getForallBody.getAppFn.constName?.forM fun name => classes.modify (·.insert name)
      | _ => pure ()
  let classes ← classes.get
  for info in infos do
    if classes.contains info.name then
      if let .ok env := addClass (← getEnv) info.name then setEnv env
  let mut instances := #[]
  for info in infos do
    let isInstance := !info.isCtor && (← isClass? info.type).isSome
    if isInstance then instances := instances.push info.name
    if let .defnInfo v := info then
      if isInstance || v.hints.isAbbrev then setReducibilityStatus info.name .reducible
  for name in #[``Classical.propDecidable] ++ instances do
    try addInstance name .global 0 catch _ => pure ()

/-- Whether `value` means the same as the instance of `type` that a reader would assume. -/
def isUsualInstance (type value : Expr) : MetaM Bool := withNewMCtxDepth do
  if ← isProp type then return true
  if ← forallTelescopeReducing type fun _ result => pure (result.isAppOf ``Decidable) then return true
  tryCatchRuntimeEx (do (← synthInstance? type).elim (pure false) (isDefEq · value)) fun _ => pure false

/-- Sets options for the head of a term, and not for its parts. -/
def marked (e : Expr) (options : List (Name × Bool)) : Expr :=
  .mdata (options.foldl (fun data (name, value) => data.setBool name value) {}) e

/-- `known`, with the parameters that the types of those in it mention. -/
def withTheirTypes (parameters : Array LocalDecl) (known : Array FVarId) : Array FVarId :=
  parameters.foldr (init := known) fun p known =>
    if known.contains p.fvarId then known ++ (collectFVars {} p.type).fvarIds else known

/-- Whether a constant has a universe that its arguments do not settle, as `Cardinal` has. -/
def hasOwnUniverse (name : Name) : MetaM Bool := do
  let info ← getConstInfo name
  forallTelescope info.type fun xs _ => do
    let settled := (← xs.mapM inferType).foldl collectLevelParams {}
    return info.levelParams.any (!settled.params.contains ·)

/-- Marks what has to be shown. With `isTypeKnown`, a reader can tell the type of `e` from what is around it. -/
partial def reveal (e : Expr) (isTypeKnown : Bool) : MetaM Expr := withIncRecDepth do
  checkSystem "print"
  if e.isFVar || e.isSort || e.isLit then return e
  let type ← inferType e
  if ← isProp type then return mkApp (mkConst ``lcProof) (← reveal type true)
  match e with
  | .lam n t b i =>
    withLocalDecl n i (← reveal t true) fun x => do mkLambdaFVars #[x] (← reveal (b.instantiate1 x) isTypeKnown)
  | .forallE n t b i =>
    withLocalDecl n i (← reveal t true) fun x => do mkForallFVars #[x] (← reveal (b.instantiate1 x) true)
  | .letE n t v b _ =>
    withLetDecl n (← reveal t true) (← reveal v false) fun x => do
      mkLetFVars #[x] (← reveal (b.instantiate1 x) isTypeKnown) (usedLetOnly := false)
  | .proj name i s => return .proj name i (← reveal s false)
  | _ => application e.getAppFn e.getAppArgs
where
  application (f : Expr) (args : Array Expr) : MetaM Expr := do
    let head ← match f with
      | .const name _ => pure (if ← hasOwnUniverse name then marked f [(`pp.universes, true)] else f)
      | _ => reveal f false
    let (parameters, xs, result) ← withTransparency .all do
      forallBoundedTelescope (← inferType f) args.size fun xs result =>
        return (← xs.mapM (·.fvarId!.getDecl), xs, result)
    -- Its type is a function's only for these arguments, so the rest are taken as a second application.
    if xs.size < args.size then
      let first ← reveal (mkAppN f (args.extract 0 xs.size)) false
      let rest ← (args.extract xs.size args.size).mapM (reveal · false)
      return marked (mkAppN first rest) [(`pp.explicit, true)]
    let isImplicit (p : LocalDecl) := p.binderInfo.isImplicit || p.binderInfo.isStrictImplicit
    let inResult := (collectFVars {} result).fvarIds
    let mut settled := #[]
    let mut isOdd := false
    let mut disguised := #[]
    for p in parameters, arg in args do
      if p.binderInfo.isInstImplicit then
        isOdd := isOdd || !(← isUsualInstance (p.type.replaceFVars xs args) arg)
      else if ← isProof arg then
        settled := settled.push p.fvarId
      else if p.type.isAutoParam then
        isOdd := true
      else if p.binderInfo.isExplicit || p.type.isOutParam then
        settled := settled.push p.fvarId
        -- For natural numbers `a` and `b`, `a ≤ b` could be about another name for their type, with another order.
        unless ← withReducibleAndInstances (isDefEq (← inferType arg) (p.type.replaceFVars xs args)) do
          disguised := disguised.push p.fvarId
          isOdd := isOdd || parameters.any fun q => isImplicit q && p.type.containsFVar q.fvarId
    let settles (known : Array FVarId) :=
      let known := withTheirTypes parameters known
      parameters.all fun p => !isImplicit p || known.contains p.fvarId
    let isExplicit := isOdd || !settles (settled ++ inResult)
    let isCast := (← f.constName?.bindM (getCoeFnInfo? ·)).any fun it => it.type == .coe && it.numArgs == args.size
    let isVague := !isTypeKnown && (f.isConstOf ``Insert.insert || !settles settled)
    let isAscribed := !isExplicit && !f.isConstOf ``OfNat.ofNat &&
      (isCast || f.isConstOf ``OfScientific.ofScientific || isVague)
    let mut known := if isTypeKnown || isAscribed then withTheirTypes parameters inResult else #[]
    let mut shown := #[]
    for p in parameters, arg in args do
      if isExplicit || p.binderInfo.isExplicit then
        let isKnown := parameters.all fun q => !isImplicit q || known.contains q.fvarId || !p.type.containsFVar q.fvarId
        shown := shown.push (← reveal arg (isKnown && !disguised.contains p.fvarId))
        known := withTheirTypes parameters (known.push p.fvarId)
      else if (isAscribed || f.isConstOf ``OfNat.ofNat) && isImplicit p && inResult.contains p.fvarId then
        shown := shown.push (← reveal arg true)
      else
        shown := shown.push arg
    let e := mkAppN head shown
    if isExplicit then return marked e [(`pp.explicit, true), (`pp.notation, false), (`pp.fieldNotation, false)]
    return if isAscribed then marked e [(`pp.analysis.needsType, true)] else e

/-- A term that is too much for this, or for a printer of the library, is printed plainly. -/
def withNotation : Style where
  setUp := guessAttributes
  print e := tryCatchRuntimeEx
    (withOptions (·.setBool `pp.numericTypes true |>.setBool `pp.analyze.typeAscriptions true) do
      let e ← reveal e false
      return (← PrettyPrinter.ppExpr e, constantsIn #[e]))
    fun _ => withCurrHeartbeats (plain.print e)

end Lemmata.Print
