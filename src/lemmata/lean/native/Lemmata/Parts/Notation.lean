import Lemmata.Core
import Lemmata.Print.Notation

/-! Prints statements with the library's notation. Without it, the judge prints them plainly. -/

namespace Lemmata
open Lean

/-- The open file is a header that names the library alone. -/
@[export lemmata_print_with_notation]
def printWithNotationOperation : Operation := operation fun request => do
  let library := (← takeOpened).commands.env
  let context : Judge.Context := { library, stored := .ofArray (← field request "stored") }
  match ← (Print.printModule Print.withNotation (← field request "module")).run context with
  | .ok printed => return printed
  | .error fault => throw (.userError s!"{fault.reason} {fault.detail}")

end Lemmata
