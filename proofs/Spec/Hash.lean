import Spec.Sha256
import Spec.Wire

/-! # Hashes -/
namespace Bitcoin

/-- 32 bytes, in the order in which they stand on the wire. -/
structure Hash where
  bytes : Bytes
  size_bytes : bytes.size = 32
  deriving DecidableEq

def Hash.zero : Hash := ⟨⟨.replicate 32 0⟩, rfl⟩

def Hash.decode : Decoder Hash := do
  let bytes ← decodeRaw 32
  if whole : bytes.size = 32 then return ⟨bytes, whole⟩ else failure

/-- SHA-256, twice. -/
@[irreducible] def hash256 (message : Bytes) : Hash :=
  ⟨Sha256.digest (Sha256.digest message), Sha256.size_digest _⟩

end Bitcoin
