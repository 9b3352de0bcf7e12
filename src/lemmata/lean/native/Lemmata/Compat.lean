import Lean

/-!
All that differs between releases of Lean, for the code that every verdict needs. Where a definition
has `first`, the first form that this Lean accepts is the one that is compiled.
-/

namespace Lemmata.Compat
open Lean

/-- Trusted: has the kernel check a declaration, with no limit of its own. Lean 4.33 added the second limit. -/
def addChecked (env : Kernel.Environment) (declaration : Declaration) : Except Kernel.Exception Kernel.Environment := by
  first
  | exact env.addDeclCore 0 0 declaration none
  | exact env.addDeclCore 0 declaration none

def addUnchecked (env : Environment) (declaration : Declaration) : Except Kernel.Exception Environment := by
  first
  | exact env.addDeclCore 0 0 declaration none (doCheck := false)
  | exact env.addDeclCore 0 declaration none (doCheck := false)

/-- How many cores the machine has, on a Lean that says. -/
def cores : Nat := by
  first
  | exact max 1 (System.Platform.Internal.getHardwareConcurrency ()).toNat
  | exact 4

/-- What a file imports without saying so. Lean 4.30 added `meta import Init`. -/
def implicitImports : IO (Array Import) :=
  return Elab.HeaderSyntax.imports (← Parser.parseHeader (Parser.mkInputContext "" "")).1

/-- Lean 4.31 let a plugin name its initializer. -/
def loadPlugin (path : System.FilePath) (initializer : Option String) : IO Unit := by
  first
  | exact Lean.loadPlugin path initializer
  | exact Lean.loadPlugin path

/-- A module's compiled files. Older releases take one flat list, with the code in second place. -/
def artifactsOf (oleans code : Array System.FilePath) : Except String ImportArtifacts :=
  fromJson? (toJson #[oleans, code]) <|> fromJson? (toJson (oleans.take 1 ++ code ++ oleans.drop 1))

/-- The warnings and errors that `lean` has for a header once it is imported. Lean 4.31 added them. -/
def lintHeader (env : Environment) (opts : Options) (input : Parser.InputContext) (header : Elab.HeaderSyntax) :
    MessageLog :=
  let deprecations : MessageLog := by
    first
    | exact Elab.checkDeprecatedImports env header.imports opts input header.startPos {} (some header)
    | exact {}
  by
    first
    | exact Elab.checkModuleNamePortability env.mainModule input header.startPos deprecations
    | exact deprecations

end Lemmata.Compat
