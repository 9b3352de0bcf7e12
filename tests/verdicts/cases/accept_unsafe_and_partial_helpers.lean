-- target: swap
-- expect: ACCEPTED
partial def collatz (n : Nat) : Nat := if n ≤ 1 then 0 else collatz (if n % 2 = 0 then n / 2 else 3 * n + 1) + 1
unsafe def fast (n : Nat) : Nat := unsafeCast n
unsafe inductive Loop | mk (f : Loop → Loop)
@[implemented_by fast] def slow (n : Nat) : Nat := n
axiom never_used : False

-- A `partial def` is an opaque constant to the kernel, so a proof may mention it.
theorem solution (a b : Nat) : a + b = b + a := (fun _ => Nat.add_comm (slow a) b) (collatz a)
