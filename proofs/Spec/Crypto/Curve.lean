import Spec.Wire

/-! # The curve secp256k1, y² = x³ + 7, after SEC 1 and SEC 2 -/
namespace Bitcoin.Curve

/-- The prime that coordinates are taken modulo. -/
abbrev p : Nat := 0xfffffffffffffffffffffffffffffffffffffffffffffffffffffffefffffc2f

/-- The number of points, also a prime. -/
abbrev order : Nat := 0xfffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141

def powerMod (base exponent modulus : Nat) : Nat :=
  if exponent = 0 then 1 % modulus
  else powerMod base (exponent / 2) modulus ^ 2 * base ^ (exponent % 2) % modulus

/-- The inverse modulo a prime, by Fermat's little theorem. -/
def inverse {prime : Nat} [NeZero prime] (a : Fin prime) : Fin prime :=
  .ofNat prime (powerMod a (prime - 2) prime)

inductive Point
  | infinity
  | at (x y : Fin p)
  deriving DecidableEq

def generator : Point :=
  .at 0x79be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798
    0x483ada7726a3c4655da4fbfc0e1108a8fd17b448a68554199c47d08ffb10d4b8

/-- A line through two points meets the curve in a third. This is the mirror image of that one. -/
def Point.along (slope x₁ y₁ x₂ : Fin p) : Point :=
  let x := slope * slope - x₁ - x₂
  .at x (slope * (x₁ - x) - y₁)

def Point.double : Point → Point
  | .infinity => .infinity
  | .at x y => if y = 0 then .infinity else .along (3 * x * x * inverse (2 * y)) x y x

def Point.add : Point → Point → Point
  | .infinity, other | other, .infinity => other
  | .at x₁ y₁, .at x₂ y₂ =>
    if x₁ ≠ x₂ then .along ((y₂ - y₁) * inverse (x₂ - x₁)) x₁ y₁ x₂
    else if y₁ = y₂ then (Point.at x₁ y₁).double
    else .infinity

def Point.times (point : Point) (count : Nat) : Point :=
  if count = 0 then .infinity
  else
    let even := point.double.times (count / 2)
    if count % 2 = 1 then point.add even else even

/-- `a` times the generator plus `b` times the point, which is all that verifying needs. -/
def combine (a b : Nat) (point : Point) : Point := (generator.times a).add (point.times b)

def isOdd (y : Fin p) : Bool := y.val % 2 = 1

def Point.checked (x y : Nat) : Option Point := do
  guard (x < p ∧ y < p ∧ y * y % p = (x * x * x + 7) % p)
  return .at (.ofNat p x) (.ofNat p y)

/-- The point with this x, and a y of this parity. Since p ≡ 3 (mod 4), a square root is a power. -/
def Point.lift (x : Nat) (odd : Bool) : Option Point :=
  let root := powerMod ((x * x * x + 7) % p) ((p + 1) / 4) p
  Point.checked x (if (root % 2 = 1) = odd then root else p - root)

/-- The 32 bytes at `start`, as a number. -/
def numberAt (bytes : Bytes) (start : Nat) : Nat := bigEndian (bytes.extract start (start + 32))

end Bitcoin.Curve
