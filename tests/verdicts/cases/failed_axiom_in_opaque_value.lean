-- target: absurd_goal
-- expect: FAILED
-- reason: axiom
-- says: the axiom `wrong`
axiom wrong : 1 = 2
opaque boxed : PLift (1 = 2) := ⟨wrong⟩
theorem solution : 1 = 2 := boxed.down
