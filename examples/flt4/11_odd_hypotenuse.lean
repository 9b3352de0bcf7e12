import Definitions.Def_PrimitiveTriple
import Theorems.Thm_sq_mod_four

theorem solution {a b c : Nat} (h : PrimitiveTriple a b c)
    (ha : a % 2 = 1) : c % 2 = 1 := by
  -- Otherwise `a² + b²` would be 1 or 2 modulo 4, and `c²` would be 0.
  have := h.pythagoras
  have := sq_mod_four a
  have := sq_mod_four b
  have := sq_mod_four c
  omega
