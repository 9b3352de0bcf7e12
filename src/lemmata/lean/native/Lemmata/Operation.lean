import Lean

/-!
What Python calls. The operation `x` is the exported function `lemmata_x`. Its request and its reply are
JSON, and bulk data goes through files in the current folder.
-/

namespace Lemmata
open Lean

abbrev Operation := String → BaseIO String

def field {α} [FromJson α] (request : Json) (key : String) : IO α :=
  IO.ofExcept (request.getObjValAs? α key)

/-- Runs on a thread that has the stack which `lean` gives its own. -/
def operation {α} [ToJson α] (act : Json → IO α) : Operation := fun request => do
  let reply : BaseIO String := do
    match ← (do act (← IO.ofExcept (Json.parse request))).toBaseIO with
    | .ok value => return (json% { value: $value }).compress
    | .error e => return (json% { error: $(toString e) }).compress
  IO.wait (← BaseIO.asTask reply .dedicated)

instance : ToJson Unit := ⟨fun _ => .null⟩

end Lemmata
