import Lemmata.Core
import Lemmata.Engine.Probe

/-! Looks for a cheap proof or disproof of a new statement. -/

namespace Lemmata
open Lean

@[export lemmata_probe]
unsafe def probeOperation : Operation := operation fun request => do
  Probe.probe (← takeOpened) (← field request "name") (← field request "milliseconds")

end Lemmata
