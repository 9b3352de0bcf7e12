-- target: swap
-- expect: FAILED
-- reason: unknown_import
-- says: `Solutions.Sol_shuffle`
import Solutions.Sol_shuffle

theorem solution (a b : Nat) : a + b = b + a := by omega
