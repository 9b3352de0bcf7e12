import Lemmata.Core
import Lemmata.Engine.QuickHeader

/-! Reads a header in a millisecond. -/

namespace Lemmata
open Lean

@[export lemmata_quicken_headers]
def quickenHeadersOperation : Operation := operation fun _ => do
  discard <| parseHeaderQuickly (Parser.mkInputContext "" "")
  headerParserRef.set parseHeaderQuickly

end Lemmata
