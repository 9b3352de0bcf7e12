import Lean.Util.ReplaceExpr
import Lemmata.Export.Format
import Std.Data.HashSet

/-!
Writes an export. Equal declarations give equal bytes, whichever engine made them.
-/

namespace Lemmata.Write
open Lean

structure Context where
  own : Std.HashMap Name ConstantInfo
  /-- A constant's origin, and its name there. -/
  locate : Name → Origin × Name
  binderName : Name → Name := Name.eraseMacroScopes

structure State where
  out : ByteArray := magic
  names : Std.HashMap Name Nat := {(.anonymous, 0)}
  references : Std.HashMap Name Nat := {}
  levels : Std.HashMap Level Nat := {(.zero, 0)}
  exprs : Std.HashMap Expr Nat := {}
  exprCount : Nat := 0
  declared : Std.HashSet Name := {}

abbrev M := ReaderT Context (EStateM String State)

partial def pushNumber (out : ByteArray) (n : Nat) : ByteArray :=
  if n < 128 then out.push n.toUInt8 else pushNumber (out.push (n.toUInt8 ||| 128)) (n >>> 7)

def numbers (ns : List Nat) : M Unit := modify fun s => { s with out := ns.foldl pushNumber s.out }

def emit (tag : Char) (fields : List Nat) : M Unit := numbers (tag.toNat :: fields)

def string (text : String) : M Unit :=
  modify fun s => { s with out := pushNumber s.out text.utf8ByteSize ++ text.toUTF8 }

def counted (ns : List Nat) : List Nat := ns.length :: ns

def name (n : Name) : M Nat := do
  if let some i := (← get).names[n]? then return i
  match n with
  | .str p s => emit '.' [← name p]; string s
  | .num p i => emit '#' [← name p]; string (decimal i)
  | .anonymous => pure ()
  modifyGet fun s => (s.names.size, { s with names := s.names.insert n s.names.size })

def level (l : Level) : M Nat := do
  if let some i := (← get).levels[l]? then return i
  match l with
  | .succ a => emit '+' [← level a]
  | .max a b => emit 'm' [← level a, ← level b]
  | .imax a b => emit 'i' [← level a, ← level b]
  | .param n => emit 'u' [← name n]
  | _ => throw "a declaration holds a universe metavariable"
  modifyGet fun s => (s.levels.size, { s with levels := s.levels.insert l s.levels.size })

def ownName (n : Name) : M Nat := do name ((← read).locate n).2

def binder (n : Name) : M Nat := do name ((← read).binderName n)

def hints : ReducibilityHints → Nat
  | .opaque => 0
  | .abbrev => 1
  | .regular height => height.toNat + 2

/-- Constructors and recursors are written with the first type of their block. -/
def blockHead (own : Std.HashMap Name ConstantInfo) (n : Name) : Name :=
  let type : Name := match own.get? n with
    | some (.ctorInfo c) => c.induct
    | some (.recInfo r) => r.all.headD n
    | _ => n
  match own.get? type with
  | some (.inductInfo i) => i.all.headD n
  | _ => n

/--
Lean hashes a numeral by its lowest 64 bits, so a table of multiples of 2^64 would take quadratic time to write.
This puts a better hash before each long numeral, as a metavariable, which no declaration can hold.
-/
def hashNumerals (e : Expr) : Expr := e.replace fun
  | numeral@(.lit (.natVal n)) => if n < 2 ^ 64 then none else some (.app (.mvar ⟨.num .anonymous (n % (2 ^ 64 - 59))⟩) numeral)
  | _ => none

mutual

partial def reference (n : Name) : M Nat := do
  declaration n
  if let some i := (← get).references[n]? then return i
  let (origin, source) := (← read).locate n
  let source ← name source
  match origin with
  | .library => emit 'L' [source]
  | .own => emit 'O' [source]
  | .module m => emit 'M' []; string m; numbers [source]
  modifyGet fun s => (s.references.size, { s with references := s.references.insert n s.references.size })

partial def expr (e : Expr) : M Nat := do
  if let some i := (← get).exprs[e]? then return i
  match e with
  | .mdata _ inner => return ← expr inner
  | .bvar i => emit 'v' [i]
  | .sort l => emit 's' [← level l]
  | .const n ls => emit 'c' ((← reference n) :: counted (← ls.mapM level))
  | .lit (.natVal n) | .app (.mvar _) (.lit (.natVal n)) => emit 'n' []; string (decimal n)
  | .app f a => emit 'a' [← expr f, ← expr a]
  | .lam n t b info => emit 'l' [← binder n, info.ctorIdx, ← expr t, ← expr b]
  | .forallE n t b info => emit 'p' [← binder n, info.ctorIdx, ← expr t, ← expr b]
  | .letE n t v b _ => emit 'e' [← binder n, ← expr t, ← expr v, ← expr b]
  | .lit (.strVal s) => emit 't' []; string s
  | .proj type i s => emit 'j' [← reference type, i, ← expr s]
  | .fvar _ | .mvar _ => throw "a declaration holds a free variable or a metavariable"
  modifyGet fun s => (s.exprCount, { s with exprs := s.exprs.insert e s.exprCount, exprCount := s.exprCount + 1 })

partial def term (e : Expr) : M Nat := expr (hashNumerals e)

partial def signature (c : ConstantVal) : M (List Nat) :=
  return (← ownName c.name) :: counted (← c.levelParams.mapM name) ++ [← term c.type]

partial def body (value : Expr) (mutuals : List Name) : M (List Nat) :=
  return (← term value) :: counted (← mutuals.mapM ownName)

partial def inductiveType (n : Name) : M (List Nat) := do
  let some (.inductInfo type) := (← read).own[n]? | throw s!"`{n}` is not an inductive type of this file"
  let constructors ← type.ctors.mapM fun c => do
    let some info := (← read).own[c]? | throw s!"`{c}` is not a constructor of this file"
    return [← ownName c, ← term info.type]
  return [← ownName n, ← term type.type, constructors.length] ++ constructors.flatten

/-- Writes the declaration of an own constant, after those that it uses. -/
partial def declaration (n : Name) : M Unit := do
  let n := blockHead (← read).own n
  let some info := (← read).own[n]? | return
  if (← get).declared.contains n then return
  modify fun s => { s with declared := s.declared.insert n }
  if info.isUnsafe || info.isPartial then return
  match info with
  | .axiomInfo a => emit 'A' (← signature a.toConstantVal)
  | .thmInfo t => emit 'T' ((← signature t.toConstantVal) ++ (← body t.value t.all))
  | .opaqueInfo o => emit 'Q' ((← signature o.toConstantVal) ++ (← body o.value o.all))
  | .defnInfo d => emit 'D' ((← signature d.toConstantVal) ++ (← body d.value d.all) ++ [hints d.hints])
  | .inductInfo i =>
    let types ← i.all.mapM inductiveType
    emit 'I' (counted (← i.levelParams.mapM name) ++ [i.numParams, types.length] ++ types.flatten)
  | _ => throw s!"`{n}` belongs to no inductive type of this file"

end

def constant (c : ConstantInfo) : M Unit := do
  if c.isUnsafe || c.isPartial then emit 'U' [← ownName c.name] else declaration c.name

def solution (n : Name) : M Unit := do emit 'S' [← reference n]

end Write

open Lean Write in
/-- The export of a file that declares `constants`. -/
def Export.write (constants : Array ConstantInfo) (locate : Name → Origin × Name)
    (solution? : Option Name := none) : Except String ByteArray :=
  let records : M Unit := do
    (constants.qsort (·.name.lt ·.name)).forM Write.constant
    solution?.forM Write.solution
  match records { own := constants.foldl (fun m c => m.insert c.name c) {}, locate } {} with
  | .ok _ s => .ok s.out
  | .error e _ => .error e

/-- Unlike `IO.FS.writeBinFile`, this fails if the disk has no room for the end of the file. -/
def writeWhole (path : System.FilePath) (content : ByteArray) : IO Unit := do
  let file ← IO.FS.Handle.mk path .write
  file.write content
  file.flush

end Lemmata
