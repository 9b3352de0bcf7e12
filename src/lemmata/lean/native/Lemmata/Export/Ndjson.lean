import Lean
import Lemmata.Judge.Walk

/-!
Writes theorems, with all that they rest on, in version 3.1.0 of lean4export's NDJSON. Other kernels read that.

Each line is a name, a level, an expression or a declaration, and refers to earlier lines by their numbers.
Nothing is written twice, since some kernels refuse that.
-/

namespace Lemmata.Ndjson
open Lean

structure Context where
  env : Kernel.Environment
  file : IO.FS.Handle

structure State where
  names : Std.HashMap Name Nat := {(.anonymous, 0)}
  levels : Std.HashMap Level Nat := {(.zero, 0)}
  /-- By their text, which leaves out metadata and the names of binders. -/
  exprs : Std.HashMap String Nat := {}
  /-- The subterms of the current declaration. -/
  visited : Std.HashMap Expr Nat := {}
  declared : Std.HashSet Name := {}

abbrev M := ReaderT Context (StateRefT State IO)

def emit (line : Json) : M Unit := do (← read).file.putStrLn line.compress

def name (n : Name) : M Nat := do
  if let some i := (← get).names[n]? then return i
  let line ← match n with
    | .str p s => pure (json% { str: { pre: $(← name p), str: $s } })
    | .num p i => pure (json% { num: { pre: $(← name p), i: $i } })
    | .anonymous => return 0
  let i : Nat ← modifyGet fun s => (s.names.size, { s with names := s.names.insert n s.names.size })
  emit (line.setObjVal! "in" i)
  return i

def level (l : Level) : M Nat := do
  if let some i := (← get).levels[l]? then return i
  let line ← match l with
    | .succ a => pure (json% { succ: $(← level a) })
    | .max a b => pure (json% { max: [$(← level a), $(← level b)] })
    | .imax a b => pure (json% { imax: [$(← level a), $(← level b)] })
    | .param n => pure (json% { param: $(← name n) })
    | _ => throw (.userError "a declaration holds a universe metavariable")
  let i : Nat ← modifyGet fun s => (s.levels.size, { s with levels := s.levels.insert l s.levels.size })
  emit (line.setObjVal! "il" i)
  return i

/-- Writes an expression, unless one of that `kind` and `value` is there. `ignored` has further fields of the value. -/
def node (kind : String) (value : Json) (ignored : List (String × Json) := []) : M Nat := do
  let key := kind ++ value.compress
  if let some i := (← get).exprs[key]? then return i
  let i : Nat ← modifyGet fun s => (s.exprs.size, { s with exprs := s.exprs.insert key s.exprs.size })
  emit (.mkObj [(kind, ignored.foldl (fun value (key, field) => value.setObjVal! key field) value), ("ie", i)])
  return i

def binder (n : Name) (info : BinderInfo) : M (List (String × Json)) := do
  let info := match info with
    | .default => "default" | .implicit => "implicit" | .strictImplicit => "strictImplicit" | .instImplicit => "instImplicit"
  return [("name", toJson (← name n.eraseMacroScopes)), ("binderInfo", info)]

def hints : ReducibilityHints → Json
  | .opaque => "opaque"
  | .abbrev => "abbrev"
  | .regular height => json% { regular: $(height.toNat) }

def quotKind : QuotKind → String
  | .type => "type" | .ctor => "ctor" | .lift => "lift" | .ind => "ind"

def find (n : Name) : M ConstantInfo := do
  ((← read).env.find? n).getDM (throw (.userError s!"unknown constant `{n}`"))

/-- The constants that are declared together with this one. -/
partial def blockOf (n : Name) : M (List ConstantInfo) := do
  match ← find n with
  | .quotInfo _ => [``Quot, ``Quot.mk, ``Quot.lift, ``Quot.ind].mapM find
  | .ctorInfo v => blockOf v.induct
  | .recInfo v => blockOf v.all.head!
  | .inductInfo v =>
    let types ← v.all.mapM find
    let nested := (List.range v.numNested).map fun i => v.all.head!.str s!"rec_{i + 1}"
    return types ++ (← (types.flatMap (·.inductiveVal!.ctors) ++ v.all.map mkRecName ++ nested).mapM find)
  | info => return [info]

mutual

partial def expr (e : Expr) : M Nat := do
  if let some i := (← get).visited[e]? then return i
  let i ← match e with
    | .mdata _ inner => expr inner
    | .bvar i => node "bvar" i
    | .sort l => node "sort" (toJson (← level l))
    | .const n ls => node "const" (json% { name: $(← name n), us: $(← ls.mapM level) })
    | .app f a => node "app" (json% { fn: $(← expr f), arg: $(← expr a) })
    | .lam n t b info => node "lam" (json% { type: $(← expr t), body: $(← expr b) }) (← binder n info)
    | .forallE n t b info => node "forallE" (json% { type: $(← expr t), body: $(← expr b) }) (← binder n info)
    | .letE n t v b _ =>
      let ignored := [("name", toJson (← name n.eraseMacroScopes)), ("nondep", toJson false)]
      node "letE" (json% { type: $(← expr t), value: $(← expr v), body: $(← expr b) }) ignored
    | .proj type i s => node "proj" (json% { typeName: $(← name type), idx: $i, struct: $(← expr s) })
    -- A kernel unfolds a literal to these constants.
    | .lit (.natVal n) => constant ``Nat *> node "natVal" (decimal n)
    | .lit (.strVal s) => constant ``Char.ofNat *> constant ``String.ofList *> node "strVal" s
    | .fvar _ | .mvar _ => throw (.userError "a declaration holds a free variable or a metavariable")
  modify fun s => { s with visited := s.visited.insert e i }
  return i

partial def fields (info : ConstantInfo) : M Json := do
  let names (list : List Name) := list.mapM name
  info.levelParams.forM fun u => discard (level (.param u))
  let signature := json% { name: $(← name info.name), levelParams: $(← names info.levelParams), type: $(← expr info.type) }
  signature.mergeObj <$> match info with
  | .axiomInfo v => return json% { isUnsafe: $(v.isUnsafe) }
  | .thmInfo v => return json% { value: $(← expr v.value), all: $(← names v.all) }
  | .opaqueInfo v => return json% { value: $(← expr v.value), all: $(← names v.all), isUnsafe: $(v.isUnsafe) }
  | .defnInfo v =>
    let safety := match v.safety with | .safe => "safe" | .unsafe => "unsafe" | .partial => "partial"
    do return json% { value: $(← expr v.value), all: $(← names v.all), hints: $(hints v.hints), safety: $safety }
  | .quotInfo v => return json% { kind: $(quotKind v.kind) }
  | .inductInfo v => return json% {
      numParams: $(v.numParams), numIndices: $(v.numIndices), all: $(← names v.all), ctors: $(← names v.ctors),
      numNested: $(v.numNested), isRec: $(v.isRec), isUnsafe: $(v.isUnsafe), isReflexive: $(v.isReflexive) }
  | .ctorInfo v => return json% {
      induct: $(← name v.induct), cidx: $(v.cidx), numParams: $(v.numParams), numFields: $(v.numFields),
      isUnsafe: $(v.isUnsafe) }
  | .recInfo v => do
    let rules ← v.rules.mapM fun r => return json% { ctor: $(← name r.ctor), nfields: $(r.nfields), rhs: $(← expr r.rhs) }
    return json% {
      all: $(← names v.all), numParams: $(v.numParams), numIndices: $(v.numIndices), numMotives: $(v.numMotives),
      numMinors: $(v.numMinors), rules: $rules, k: $(v.k), isUnsafe: $(v.isUnsafe) }

/-- Writes the declaration of a constant, after those that it uses. -/
partial def constant (n : Name) : M Unit := do
  if (← get).declared.contains n then return
  let block ← blockOf n
  modify fun s => { s with declared := s.declared.insertMany (block.map (·.name)) }
  if block matches .quotInfo _ :: _ then constant ``Eq
  block.forM fun info => (dependencies info).forM constant
  modify ({ · with visited := {} })
  let all (isOfKind : ConstantInfo → Bool) := (block.filter isOfKind).mapM fields
  for info in block do
    match info with
    | .axiomInfo _ => emit (json% { "axiom": $(← fields info) })
    | .thmInfo _ => emit (json% { thm: $(← fields info) })
    | .opaqueInfo _ => emit (json% { "opaque": $(← fields info) })
    | .defnInfo _ => emit (json% { "def": $(← fields info) })
    | .quotInfo _ => emit (json% { quot: $(← fields info) })
    | _ =>
      let (types, ctors, recs) := (← all (· matches .inductInfo _), ← all (·.isCtor), ← all (· matches .recInfo _))
      return ← emit (json% { "inductive": { types: $types, ctors: $ctors, recs: $recs } })

end

def write (path : System.FilePath) (env : Kernel.Environment) (theorems : Array Name) : IO Unit := do
  let file ← IO.FS.Handle.mk path .write
  let lines : M Unit := do
    emit (json% { "meta": {
      exporter: { name: "lemmata", version: "3.1.0" }, format: { version: "3.1.0" },
      lean: { githash: $githash, version: $versionString } } })
    theorems.forM constant
  lines.run { env, file } |>.run' {}
  file.flush

/-- Writes a theorem whose proof is `True.intro`, whatever its `type`. -/
def writeSample (path : System.FilePath) (env : Kernel.Environment) (type : Name) : IO Unit := do
  let sample : TheoremVal := { name := privateRoot.str "sample", levelParams := [], type := mkConst type, value := mkConst ``True.intro }
  let .ok env := env.addDeclWithoutChecking (.thmDecl sample) | throw (.userError "the sample's name is taken")
  write path env #[sample.name]

end Lemmata.Ndjson
