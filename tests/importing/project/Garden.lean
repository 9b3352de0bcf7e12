import Garden.Sums
import Garden.Sealed
