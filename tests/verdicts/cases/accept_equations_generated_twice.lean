-- target: halve_bounds
-- expect: ACCEPTED
import Definitions.Def_HalveLeft
import Definitions.Def_HalveRight

theorem solution (n : Nat) : halve n ≤ n ∧ n ≤ 2 * halve n + 1 ∧ halve (n + 2) = halve n + 1 :=
  ⟨halve_le n, le_halve n, (halve_left n).trans ((halve_right n).trans (by rw [halve.eq_3]))⟩
