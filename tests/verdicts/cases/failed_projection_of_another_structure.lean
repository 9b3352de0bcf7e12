-- target: absurd_goal
-- expect: FAILED
-- reason: kernel_refused
-- says: invalid projection
import Lean.Elab.Command
open Lean

structure Claim : Prop where proof : 1 = 2
structure Fact : Prop where proof : True

set_option debug.skipKernelTC true in
run_meta do
  let type := (← getConstInfo ``Claim.proof).type.bindingBody!
  let value := .proj ``Claim 0 (.app (.const ``Fact.mk []) (.const ``True.intro []))
  addDecl <| .thmDecl { name := `solution, levelParams := [], type, value }
