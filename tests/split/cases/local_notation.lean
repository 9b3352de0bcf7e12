open Nat
local notation "𝔸" => Nat
local infixl:65 " +++ " => Nat.gcd

theorem helper («fun» : 𝔸) : succ «fun» +++ «fun» = 1 := sorry

theorem solution : Nat.gcd 8 7 = 1 := helper 7

-- statement: («fun» : Nat) : «fun».succ.gcd «fun» = 1
