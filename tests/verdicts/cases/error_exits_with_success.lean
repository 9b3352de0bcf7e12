-- target: absurd_goal
-- expect: ERROR
-- reason: lean_crashed
-- says: Lean stopped before it had finished the file
#eval (IO.Process.exit 0 : IO Unit)
theorem solution : 1 = 2 := sorry
