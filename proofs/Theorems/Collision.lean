import Spec.Hash

namespace Bitcoin

/--
These two messages break the hash. Some collision exists by counting alone, so "or there is a
collision" would say nothing: each theorem names the messages, or the list to find them in.
-/
def Collision (a b : Bytes) : Prop := a ≠ b ∧ hash256 a = hash256 b

end Bitcoin
