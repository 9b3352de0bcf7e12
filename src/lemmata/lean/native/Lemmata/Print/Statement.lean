import Lemmata.Judge.Hints
import Lemmata.Judge.Register

/-!
Trusted by a reader: prints a stored statement, and each definition of the workspace that it unfolds to.
The terms are read as data, so no registered file has a say in how they look.
-/

namespace Lemmata.Print
open Lean Meta

structure Definition where
  name : String
  module : String
  text : String
  deriving ToJson

structure Printed where
  /-- Empty for a definition file. -/
  statement : String
  definitions : Array Definition
  deriving ToJson

structure Style where
  /-- Is given the workspace's constants before anything is printed. -/
  setUp : Array ConstantInfo → MetaM Unit := fun _ => pure ()
  /-- A term's text, and the constants that its meaning depends on. -/
  print : Expr → MetaM (Format × Array Name)

/-- Every term is printed under these. Only proofs are left out, and they show what they prove. -/
def options : Options :=
  let shown := [`pp.deepTerms, `pp.funBinderTypes, `pp.piBinderTypes, `pp.letVarTypes, `pp.proofs.withType,
    `pp.structureInstanceTypes]
  shown.foldl (·.setBool · true) ({} : Options) |>.set `pp.maxSteps (100000 : Nat) |>.set `maxRecDepth (4096 : Nat)

/-- With no notation, and every argument. -/
def plain : Style where
  print e :=
    withOptions (·.setBool `pp.explicit true |>.setBool `pp.fieldNotation false |>.setBool `pp.notation false) do
      return (← ppExpr e, constantsIn #[e])

/-! ## Names

A file can give a constant or a variable any text as its name, or the name of another. -/

/-- Without macro scopes, and with no character that could pass for syntax. -/
def tidyName (name : Name) : Name :=
  let parts := (name.components.map (·.toString (escape := false))).takeWhile (· != "_@")
  let tidy (part : String) :=
    let part := part.map fun c => if isIdRest c then c else '_'
    if part.toList.head?.any isIdFirst then part else "_" ++ part
  if parts.isEmpty then `x else parts.foldl (fun name part => name.str (tidy part)) .anonymous

def tidyBinders (e : Expr) : Expr :=
  let tidy (name : Name) :=
    let simple := Name.mkSimple (tidyName name).getString!
    if name.hasMacroScopes then addMacroScope `print simple 1 else simple
  rewriteSubterms (e := e) fun
    | .lam n t b i => .lam (tidy n) t b i
    | .forallE n t b i => .forallE (tidy n) t b i
    | .letE n t v b d => .letE (tidy n) t v b d
    | e => e

def tidyTerm (info : ConstantInfo) (e : Expr) : Expr :=
  let levels := info.levelParams.mapIdx fun i u => Level.param (if tidyName u == u then u else .num `u i)
  tidyBinders (e.instantiateLevelParams info.levelParams levels)

/-- The constants that `roots` may rest on, leaves first. The value of a theorem is no part of any meaning. -/
partial def reach (env : Kernel.Environment) (roots : Array Name) (withLibrary := false) : Array ConstantInfo :=
  let rec visit (found : NameSet × Array ConstantInfo) (name : Name) :=
    match env.find? name with
    | none => found
    | some info =>
      if (!withLibrary && (unqualify? name).isNone) || found.1.contains name then found else
      let (seen, infos) := (if info.isTheorem then constantsIn #[info.type] else dependencies info).foldl visit
        (found.1.insert name, found.2)
      (seen, infos.push info)
  (roots.foldl visit ({}, #[])).2

/-- Each gets the name that its author wrote, unless the library or another has it: then its module's comes first. -/
def shortNames (env : Kernel.Environment) (infos : Array ConstantInfo) : Std.HashMap Name Name := Id.run do
  let mut names : Std.HashMap Name Name := {}
  let mut taken : NameSet := {}
  let (types, others) := infos.partition (· matches .inductInfo _)
  for info in types ++ others do
    let some (module, source) := unqualify? info.name | continue
    if names.contains info.name then continue
    let mut name := tidyName (privateToUserName source)
    while taken.contains name || (env.find? name).isSome || name.getRoot == privateRoot do
      name := tidyName (.mkSimple ((module.splitOn ".").getLastD "")) ++ name
    -- The kernel names a type's recursors after it.
    let recursors := match info with
      | .inductInfo type => `rec :: (List.range type.numNested).map fun i => .mkSimple s!"rec_{i + 1}"
      | _ => []
    for suffix in .anonymous :: recursors do
      names := names.insert (info.name.appendCore suffix) (name.appendCore suffix)
      taken := taken.insert (name.appendCore suffix)
  return names

/-! ## Declarations -/

/-- `modules` has the module of each constant of the workspace. -/
def printAll (style : Style) (modules : Std.HashMap Name String) (statement? : Option Name) (roots : Array Name) :
    MetaM Printed := do
  let print (info : ConstantInfo) (e : Expr) : StateRefT (Array Name) MetaM Format := do
    let (text, used) ← withCurrHeartbeats (style.print (tidyTerm info e))
    modify (· ++ used.reverse)
    return text
  let signature (info : ConstantInfo) := return (f!"{info.name} : {← print info info.type}".nest 2).pretty 100
  StateRefT'.run' (s := roots) do
    let statement ← statement?.mapM fun name => do let info ← getConstInfo name; print info info.type
    let mut definitions := #[]
    let mut seen : NameSet := {}
    let mut next := 0
    while next < (← get).size do
      let name := (← get)[next]!
      next := next + 1
      let some module := modules[name]? | continue
      if seen.contains name then continue
      seen := seen.insert name
      let info ← getConstInfo name
      let text ← match info with
        | .ctorInfo v => modify (·.push v.induct); continue
        | .recInfo v => modify (· ++ v.all.toArray); continue
        | .axiomInfo _ => continue
        | .inductInfo v =>
          v.ctors.foldlM (init := s!"inductive {← signature info}") fun text constructor =>
            return s!"{text}\n  | {← signature (← getConstInfo constructor)}"
        | _ =>
          if ← isProp info.type then continue
          match info with
          | .defnInfo v =>
            let head ← signature info
            let value := Format.group (.nest 2 (.line ++ (← print info v.value)))
            pure (f!"def {head} :={value}".pretty 100)
          | _ => pure s!"opaque {← signature info}"
      definitions := definitions.push { name := toString name, module, text }
    return { statement := statement.elim "" (·.pretty 100), definitions }

/-- What Lean adds to a type. Such a constant is printed only where something else uses it. -/
def isAuxiliary (types : NameSet) (info : ConstantInfo) : Bool :=
  let stems := ["casesOn", "recOn", "below", "brecOn", "noConfusion", "ctorIdx", "toCtorIdx", "ctorElim", "elim"]
  let rec afterType (type : Name) : List Name → List Name
    | [] => []
    | part :: rest => if types.contains (type.appendCore part) then rest else afterType (type.appendCore part) rest
  isGenerated info || (afterType .anonymous info.name.components).any fun part =>
    stems.any (·.toList.isPrefixOf (toString part).toList)

/-- The elaborator is not told of a nested type's further recursors, so here those become axioms. -/
def introduce (name : Name) : MetaM ConstantInfo := do
  let env ← getEnv
  if let (none, some info) := (env.find? name, env.toKernelEnv.find? name) then
    (Compat.addUnchecked env (.axiomDecl { info.toConstantVal with isUnsafe := false })).toOption.forM setEnv
  getConstInfo name

/-- The statement of a registered module, or all that it defines. -/
def printModule (style : Style) (module : String) : JudgeM Printed := do
  let start ← get
  load module
  let { env, statements, .. } ← get
  let statement? := statements[module]?.map (·.name)
  let own := (← readStored module).declarations.flatMap (constantsOf env)
  let types := NameSet.ofArray ((own.filter (· matches .inductInfo _)).map (·.name))
  let defined := own.filter fun info => !info.isTheorem && !isAuxiliary types info
  let roots := if statement?.isSome then #[] else defined.map (·.name)
  let infos := reach env (statement?.toArray ++ roots)
  let names := shortNames env infos
  let short (name : Name) := names.getD name name
  let modules := Std.HashMap.ofArray (infos.filterMap fun info => (unqualify? info.name).map (short info.name, ·.1))
  set start
  withReader ({ · with rename := short }) (load module)
  let printed ← runMeta <| withOptions (fun _ => options) <| tryCatchRuntimeEx
    (do style.setUp (← infos.mapM (introduce <| short ·.name))
        Except.ok <$> printAll style modules (statement?.map short) (roots.map short))
    fun error => Except.error <$> error.toMessageData.toString
  IO.ofExcept (printed.getD (.error "it was interrupted"))

end Lemmata.Print
