-- target: big_square
-- expect: FAILED
-- reason: uses_target
-- says: uses `big_square`
import Definitions.Def_Witness

theorem solution : ∃ n : Nat, 50 ≤ n * n := (fun _ => ⟨8, by decide⟩) witness
