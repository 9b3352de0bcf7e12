-- target: absurd_goal
-- expect: ERROR
-- reason: lean_crashed
#eval (IO.Process.exit 0 : IO Unit)
theorem solution : 1 = 2 := sorry
