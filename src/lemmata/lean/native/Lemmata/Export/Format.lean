import Lean.Declaration

/-!
An export is the declarations of one file, as data. It is all that passes from an engine to the judge.

After `magic` comes a sequence of records, each a tag byte and its fields. A field is a LEB128
number, a string (its length, then UTF-8) or a list (its length, then numbers). Names, references,
levels and expressions are numbered as they appear, and a record refers only to earlier ones. Name 0
is anonymous and level 0 is zero. Free variables, metavariables and metadata cannot be expressed.
Digits are a string in decimal. A field has one spelling, so neither digits nor a number may be padded with zeros.

| Makes | Tag and fields |
|---|---|
| name | `.` parent string · `#` parent digits |
| reference | `L` name (library) · `O` name (own) · `M` module name (a registered module's) |
| level | `+` level · `m` level level · `i` level level · `u` name |
| expression | `v` index · `s` level · `c` reference levels · `a` function argument · `l`, `p` binder info type body · `e` binder type value body · `n` digits · `t` string · `j` reference index structure |
| declaration | `A` signature · `T`, `Q` signature value mutuals · `D` signature value mutuals height · `I` universes parameters types |
| note | `U` name (unsafe or partial, so left out) · `S` reference (the solution) |

A signature is a name, a list of universe names and a type.
-/

namespace Lemmata
open Lean

def magic : ByteArray := "lemmata export 1\n".toUTF8

/-- The same as `toString`, which takes quadratic time. -/
partial def decimal (n : Nat) : String :=
  if n.log2 < 128 then toString n else
  let width := n.log2 * 3 / 20 -- just under half of the digits
  let unit := 10 ^ width
  let low := decimal (n % unit)
  (decimal (n / unit)).pushn '0' (width - low.length) ++ low

/-- Where a constant is declared. -/
inductive Origin where
  | library
  | own
  | module (name : String)

/-- The root of every name that does not come from the library. -/
def privateRoot : Name := `_lemmata

/-- The name by which the judge knows `name` of `module`. No two pairs give the same result. -/
def qualify (module : String) (name : Name) : Name :=
  (privateRoot.str module).appendCore name

/-- The inverse of `qualify`; `none` for a library name. -/
def unqualify? : Name → Option (String × Name)
  | .anonymous => none
  | .str p s => if p == privateRoot then some (s, .anonymous) else (unqualify? p).map fun (m, n) => (m, n.str s)
  | .num p i => (unqualify? p).map fun (m, n) => (m, n.num i)

/-- A name as its author wrote it. -/
def sourceName (name : Name) : Name :=
  (unqualify? name).elim name (·.2)

/-- The contents of an export, with every name qualified. -/
structure Export where
  /-- In the order of their dependencies. -/
  declarations : Array Declaration := #[]
  /-- For each, how many bytes it takes to read so far. -/
  ends : Array Nat := #[]
  /-- The module of each reference to a registered constant. -/
  modules : Array String := #[]
  /-- The unsafe and partial constants that the file also declared. -/
  omitted : Array Name := #[]
  solution? : Option Name := none

end Lemmata
