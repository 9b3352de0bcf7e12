/-- A solution of `x⁴ + y⁴ = z²` in positive integers. Fermat showed that there is none. -/
structure QuarticSolution (x y z : Nat) : Prop where
  x_ne_zero : x ≠ 0
  y_ne_zero : y ≠ 0
  equation : x ^ 4 + y ^ 4 = z ^ 2
