/- Copyright the growers. -/
import Orchard.Base

namespace Orchard

def triple (n : Nat) : Nat := n + n + n

variable (n : Nat) (h : 0 < n)
include h

-- The first gap.
/-- It is even. -/
theorem even : double n % 2 = 0 := by
  sorry

theorem grows : n < double n ∧ n < triple n := by
  constructor
  · sorry -- the easy half
  · sorry

theorem early : triple n = 3 * n := sorry

omit h in
theorem late : 3 * n = triple n := by unfold triple; omega

omit h in
theorem by_cases (m : Nat) : 0 + m = m := sorry

end Orchard
