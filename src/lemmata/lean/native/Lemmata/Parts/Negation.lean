import Lemmata.Core
import Lemmata.Engine.Negation

/-! Derives a statement's plain negation from a disproof that has the negation pushed in. -/

namespace Lemmata
open Lean

@[export lemmata_derive_negation]
def deriveNegationOperation : Operation := operation fun request => do
  return (← Negation.derive (← takeOpened) (← field request "text") (← field request "name")).getD ""

end Lemmata
