import Lemmata.Judge.Register

/-!
Writes a module's `meaning` from its stored export, without the library that it was compiled with.
The server checks the result against the recorded hash, so nothing here is trusted.
-/

namespace Lemmata.Compare
open Lean

/-- As much of the kernel's constants as `Export.write` reads. -/
def writtenConstants : Declaration → List ConstantInfo
  | .axiomDecl v => [.axiomInfo v]
  | .thmDecl v => [assumed (.thmInfo v)]
  | .defnDecl v => [.defnInfo v]
  | .opaqueDecl v => [.opaqueInfo v]
  | .inductDecl levelParams numParams types _ => types.flatMap fun { name, type, ctors } =>
    let all := types.map (·.name)
    .inductInfo { (default : InductiveVal) with name, levelParams, type, numParams, all, ctors := ctors.map (·.name) }
      :: .recInfo { (default : RecursorVal) with name := name.str "rec", all }
      :: ctors.map fun c => .ctorInfo { (default : ConstructorVal) with name := c.name, type := c.type, induct := name }
  | _ => []

def recoverMeaning (bytes : ByteArray) : JudgeM Bool := do
  -- An export does not hold the name of its own module, so any will do.
  let .ok stored := Export.read bytes "own" fun _ => true | return false
  writeOwn "own" (stored.declarations.toList.flatMap writtenConstants).toArray "meaning"
  return true

end Lemmata.Compare
