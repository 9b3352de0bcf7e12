-- target: small_squares
-- expect: SKETCH_ACCEPTED
-- children: big_square
-- proof_type: disprove
import Theorems.Thm_big_square

theorem solution : ∃ n : Nat, 50 ≤ n * n := big_square
