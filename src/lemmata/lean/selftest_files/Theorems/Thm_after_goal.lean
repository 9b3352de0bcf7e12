import Theorems.Thm_goal
theorem after_goal : double 1 = 2 := by sorry
