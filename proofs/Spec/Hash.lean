import Spec.Crypto.Ripemd160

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

/-- The hash that block explorers show as this number. -/
def Hash.shownAs (number : Nat) : Hash := ⟨encodeNat 32 number, size_encodeNat ..⟩

@[irreducible] def sha256 (message : Bytes) : Hash := ⟨Sha256.digest message, Sha256.size_digest _⟩

@[irreducible] def hash160 (message : Bytes) : Bytes := Ripemd160.digest (Sha256.digest message)

/-- What BIP340 puts before a message, so that a hash made for one purpose serves no other. -/
def tag (purpose : String) : Bytes :=
  let half := (sha256 purpose.toUTF8).bytes
  half ++ half

/-- SHA-256, twice. -/
@[irreducible] def hash256 (message : Bytes) : Hash :=
  ⟨Sha256.digest (Sha256.digest message), Sha256.size_digest _⟩

end Bitcoin
