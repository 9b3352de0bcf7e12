/-!
Moves memory of this process into a file, from where Linux reads it back on demand. This is not Python,
because nothing may write to the memory between the two calls.
-/

namespace Lemmata

@[extern "pwrite"] opaque pwrite (file : UInt32) (address size offset : USize) : USize
@[extern "mmap"] opaque mmap (address size : USize) (protection flags file : UInt32) (offset : USize) : USize

/-- The new mapping is readable and writable (3), private and in the place of the old one (0x12). -/
@[export lemmata_move_to_file]
def moveToFile (file : UInt32) (address size offset : USize) : Bool :=
  pwrite file address size offset == size && mmap address size 3 0x12 file offset == address

end Lemmata
