import Lemmata.Core
import Lemmata.Print.Numerals

/-! Prints a numeral of a million digits, in a statement, a goal or a message, in under a second. -/

namespace Lemmata

@[export lemmata_quicken_numerals]
def quickenNumeralsOperation : Operation := operation fun _ => Print.quickenNumerals

end Lemmata
