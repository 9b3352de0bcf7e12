macro "assume!" "(" h:ident ":" t:term ")" " in " c:command : command =>
  `(variable ($h : $t) in include $h in $(⟨c.raw⟩))

macro "fact " name:ident " : " type:term " := " proof:term : command => `(theorem $name : $type := $proof)

variable (n : Nat)

assume! (h : 0 < n) in
theorem assumed : n ≠ 0 := by omega

fact own_syntax : ∀ k : Nat, k ≤ k := Nat.le_refl

macro "by_assumed" : tactic => `(tactic| exact assumed 1 Nat.one_pos)

theorem by_macro : 1 ≠ 0 := by by_assumed

/-- trace: here -/
#guard_msgs in
theorem guarded : True := by trace "here"; trivial

theorem with_let_rec : 0 ≤ (let rec go : Nat → Nat | 0 => 0 | k + 1 => go k; go 2) := sorry

theorem after_let_rec : True := (fun _ => trivial) with_let_rec

/-- To be defined. -/
def Tidy (n : Nat) : Prop := sorry

structure Bed where
  rows : Nat

instance : Add Bed := sorry

def Kept (n : Nat) : Prop := 0 < n ∧ Tidy n

theorem kept_pos (h : Kept n) : 0 < n := h.1

theorem above_kept : True := (fun _ => trivial) @kept_pos
