import Lemmata.Export.Format
import Std.Data.HashMap

/-!
Trusted: the checking parser for exports. Its input is hostile. Every index is checked, every term is
built by Lean's own constructors, and every declared name is moved under the file's private prefix.
-/

namespace Lemmata.Read
open Lean

structure Context where
  bytes : ByteArray
  /-- The prefix for the file's own names. -/
  module : String
  inLibrary : Name → Bool
  isRegistered : String → Bool
  rename : Name → Name

structure State where
  position : Nat
  names : Array Name := #[.anonymous]
  qualified : Std.HashMap (String × Name) Name := {}
  references : Array Name := #[]
  levels : Array Level := #[.zero]
  exprs : Array Expr := #[]
  result : Export := {}

abbrev M := ReaderT Context (EStateM String State)

def byte : M UInt8 := do
  let position ← modifyGet fun s => (s.position, { s with position := s.position + 1 })
  let some b := (← read).bytes[position]? | throw "unexpected end"
  return b

/-- A number below 2^32, so that the kernel's machine integers hold it. -/
def number : M Nat := do
  let mut n := 0
  for i in [0:5] do
    let b ← byte
    n := n + ((b &&& 127).toNat <<< (7 * i))
    if b == 0 && i > 0 then throw "a padded number"
    if b < 128 && n < 2 ^ 32 then return n
  throw "number too large"

def string : M String := do
  let size ← number
  let start ← modifyGet fun s => (s.position, { s with position := s.position + size })
  unless start + size ≤ (← read).bytes.size do throw "unexpected end"
  let some s := String.fromUTF8? ((← read).bytes.extract start (start + size)) | throw "not UTF-8"
  return s

/-- The value of decimal digits, by halves. `String.toNat?` takes quadratic time. -/
def valueOf (text : ByteArray) (start stop : Nat) : Nat :=
  if stop - start ≤ 18 then text.foldl (fun n digit => 10 * n + (digit.toNat - '0'.toNat)) 0 start stop else
  let middle := (start + stop) / 2
  valueOf text start middle * 10 ^ (stop - middle) + valueOf text middle stop
termination_by stop - start

def digits : M Nat := do
  let text ← string
  if text.isEmpty || !text.all Char.isDigit || (text.startsWith "0" && text != "0") then throw "not a numeral"
  return valueOf text.toUTF8 0 text.utf8ByteSize

def list {α} (item : M α) : M (List α) := do
  let mut items := #[]
  for _ in [0:← number] do items := items.push (← item)
  return items.toList

@[inline] def earlier {α} (table : State → Array α) : M α := do
  let i ← number
  let some x := (table (← get))[i]? | throw "index out of range"
  return x

def name : M Name := earlier (·.names)
def reference : M Name := earlier (·.references)
def level : M Level := earlier (·.levels)
def expr : M Expr := earlier (·.exprs)

/-- The same as `qualify`, but names share their prefixes, so memory stays in proportion to the export. -/
def qualified (module : String) (n : Name) : M Name := do
  if let some known := (← get).qualified[(module, n)]? then return known
  let result ← match n with
    | .anonymous => pure (qualify module .anonymous)
    | .str p s => (·.str s) <$> qualified module p
    | .num p i => (·.num i) <$> qualified module p
  modifyGet fun s => (result, { s with qualified := s.qualified.insert (module, n) result })

def ownName : M Name := return (← read).rename (← qualified (← read).module (← name))

def libraryName : M Name := do
  let n ← name
  unless (← read).inLibrary n do throw s!"`{n}` is not in the imported library"
  return n

def note (f : Export → Export) : M Unit := modify fun s => { s with result := f s.result }

def registeredName : M Name := do
  let module ← string
  unless (← read).isRegistered module do throw s!"it does not import {module}"
  note fun e => { e with modules := e.modules.push module }
  return (← read).rename (← qualified module (← name))

def binderInfo : M BinderInfo := do
  match ← byte with
  | 0 => return .default
  | 1 => return .implicit
  | 2 => return .strictImplicit
  | 3 => return .instImplicit
  | _ => throw "unknown kind of binder"

def boundVariable : M Expr := do
  let i ← number
  unless i < 2 ^ 20 - 1 do throw "variable index too large"
  return .bvar i

def hints : M ReducibilityHints := do
  match ← number with
  | 0 => return .opaque
  | 1 => return .abbrev
  | n + 2 => return .regular n.toUInt32

def signature : M ConstantVal :=
  return { name := ← ownName, levelParams := ← list name, type := ← expr }

def inductiveType : M InductiveType :=
  return { name := ← ownName, type := ← expr, ctors := ← list (return { name := ← ownName, type := ← expr }) }

def addName (n : Name) : M Unit := modify fun s => { s with names := s.names.push n }
def addReference (n : Name) : M Unit := modify fun s => { s with references := s.references.push n }
def addLevel (l : Level) : M Unit := do
  unless l.depth < 2 ^ 24 - 1 do throw "level too deep" -- Lean would abort on the next
  modify fun s => { s with levels := s.levels.push l }
def addExpr (e : Expr) : M Unit := modify fun s => { s with exprs := s.exprs.push e }
def declare (d : Declaration) : M Unit := do
  let position := (← get).position
  note fun e => { e with declarations := e.declarations.push d, ends := e.ends.push position }

def binder (make : Name → Expr → Expr → BinderInfo → Expr) : M Unit := do
  let n ← name
  let info ← binderInfo
  addExpr (make n (← expr) (← expr) info)

def record : M Unit := do
  match Char.ofUInt8 (← byte) with
  | 'a' => addExpr (.app (← expr) (← expr))
  | 'c' => addExpr (.const (← reference) (← list level))
  | 'v' => addExpr (← boundVariable)
  | 'l' => binder .lam
  | 'p' => binder .forallE
  | 's' => addExpr (.sort (← level))
  | 'e' => addExpr (.letE (← name) (← expr) (← expr) (← expr) false)
  | 'n' => addExpr (.lit (.natVal (← digits)))
  | 't' => addExpr (.lit (.strVal (← string)))
  | 'j' => addExpr (.proj (← reference) (← number) (← expr))
  | '.' => addName (.str (← name) (← string))
  | '#' => addName (.num (← name) (← digits))
  | 'L' => addReference (← libraryName)
  | 'O' => addReference (← ownName)
  | 'M' => addReference (← registeredName)
  | '+' => addLevel (.succ (← level))
  | 'm' => addLevel (.max (← level) (← level))
  | 'i' => addLevel (.imax (← level) (← level))
  | 'u' => addLevel (.param (← name))
  | 'A' => let s ← signature; declare (.axiomDecl { s with isUnsafe := false })
  | 'T' => let s ← signature; declare (.thmDecl { s with value := ← expr, all := ← list ownName })
  | 'Q' => let s ← signature; declare (.opaqueDecl { s with value := ← expr, all := ← list ownName, isUnsafe := false })
  | 'D' =>
    let s ← signature
    declare (.defnDecl { s with value := ← expr, all := ← list ownName, hints := ← hints, safety := .safe })
  | 'I' =>
    let universes ← list name
    let parameters ← number
    let types@(_ :: _) ← list inductiveType | throw "an empty inductive declaration"
    declare (.inductDecl universes parameters types false)
  | 'U' => let n ← ownName; note fun e => { e with omitted := e.omitted.push n }
  | 'S' => let n ← reference; note ({ · with solution? := n })
  | _ => throw "unknown record"

end Read

/-- Parses the export of `module`. -/
def Export.read (bytes : ByteArray) (module : String) (inLibrary : Lean.Name → Bool)
    (isRegistered : String → Bool := fun _ => true) (rename : Lean.Name → Lean.Name := id) : Except String Export :=
  let records : Read.M Unit := do
    unless bytes.extract 0 magic.size == magic do throw "not an export"
    while (← get).position < bytes.size do Read.record
  match records { bytes, module, inLibrary, isRegistered, rename } { position := magic.size } with
  | .ok _ s => .ok s.result
  | .error e _ => .error e

end Lemmata
