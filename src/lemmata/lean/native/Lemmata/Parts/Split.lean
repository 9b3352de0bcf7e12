import Lemmata.Core
import Lemmata.Engine.Split

/-! For `lemmata split`. -/

namespace Lemmata
open Lean

@[export lemmata_split]
unsafe def splitOperation : Operation := operation fun request => do
  Split.split (← takeOpened) (← field request "parent") (← field request "limit") (← field request "repairs")

end Lemmata
