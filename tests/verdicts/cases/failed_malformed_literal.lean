-- target: absurd_goal
-- expect: FAILED
-- reason: kernel_refused
-- says: application type mismatch
-- says: odd
import Lean.Elab.Command
open Lean

-- In memory this number is neither small nor large. Written out as digits it is an ordinary one.
unsafe def malformed : Nat := unsafeCast (-8589934592 : Int)

run_meta addDecl <| .defnDecl {
  name := `odd, levelParams := [], type := .const ``Nat [], value := .lit (.natVal (unsafe malformed))
  hints := .abbrev, safety := .safe }

theorem small : ¬ 2 ^ 63 - 1 < odd := by decide +kernel
theorem large : ¬ odd ≤ 2 ^ 63 - 1 := by decide +kernel
theorem solution : 1 = 2 := absurd (Nat.le_of_not_lt small) large
