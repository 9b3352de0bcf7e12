import Lemmata.Core
import Lemmata.Engine.Tactics

/-! For the export to LeanDojo. -/

namespace Lemmata
open Lean

@[export lemmata_tactics]
unsafe def tacticsOperation : Operation := operation fun _ => do traceTactics (← takeOpened)

end Lemmata
