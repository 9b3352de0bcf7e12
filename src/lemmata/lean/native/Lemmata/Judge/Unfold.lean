import Lemmata.Print.Statement

/-!
Trusted by a baseline alone: writes a statement with all that it unfolds to, in the workspace and in the
library. If the bytes are the same as on another day, so is its meaning.
-/

namespace Lemmata
open Lean

/--
The constants that a statement reaches, as an export without proofs or the names of binders. Theorems, and
constants with a generated or qualified name, are numbered: Lean names a helper after its first user, whichever that is.
-/
def unfoldStatement (module : String) : JudgeM ByteArray := do
  load module
  let some statement := (← get).statements[module]? | reject "no_statement"
  let infos := Print.reach (← get).env #[statement.name] (withLibrary := true)
  let names := Std.HashMap.ofArray <| infos.mapIdx fun i info =>
    (info.name, if info.isTheorem || info.name.isInternalDetail then .num .anonymous i else info.name)
  let infos := infos.map fun info => if info matches .thmInfo _ | .recInfo _ | .quotInfo _ then assumed info else info
  let context : Write.Context := {
    own := .ofArray (infos.map fun info => (info.name, info))
    locate := fun name => (.own, names.getD name name)
    binderName := fun _ => .anonymous }
  match (infos.forM Write.constant : Write.M Unit) context {} with
  | .ok _ written => return written.out
  | .error e _ => throwThe IO.Error (.userError e)

end Lemmata
