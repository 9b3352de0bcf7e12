import Lemmata.Core
import Lemmata.Engine.Declarations

/-! For `lemmata lookup` and `lemmata search --library`. -/

namespace Lemmata
open Lean

/-- Gives `null` for a module that cannot be read. -/
@[export lemmata_read_declarations]
unsafe def readDeclarationsOperation : Operation := operation fun request => do
  let modules : Array (Array System.FilePath) ← field request "modules"
  modules.mapM fun parts => return (← (Declarations.read parts).toBaseIO).toOption

/-- In a process that has imported a header. -/
@[export lemmata_print_declarations]
def printDeclarationsOperation : Operation := operation fun request => do
  let names : Array String ← field request "names"
  Declarations.printAll (← (← environmentRef.get) #[] {} {}) (names.map String.toName)

/-- The open file is a header that imports `module`. -/
@[export lemmata_describe_declarations]
unsafe def describeDeclarationsOperation : Operation := operation fun request => do
  let env := (← takeOpened).commands.env
  let some index := env.getModuleIdx? (← field request "module") | throw (.userError "the module is not imported")
  let declared := (← Declarations.list env.header.moduleData[index.toNat]!).declarations
  return declared.zip (← Declarations.printAll env (declared.map (·.name.toName)))

end Lemmata
