import Spec.Work

/-! # The rules for a header, given those before it -/
namespace Bitcoin

/-- The headers before a block, from its parent down to genesis. Their number is its height. -/
abbrev Ancestors := List Header

/-- The median of the last eleven times: the latest that no more than half of them are before. -/
def medianTime (ancestors : Ancestors) : Nat :=
  let times := (ancestors.take 11).map (·.time.toNat)
  (times.filter fun time => times.countP (· < time) ≤ times.length / 2).max?.getD 0

/-- The seconds that a block should take. -/
def blockInterval : Nat := 600

/--
Scales the target by how long the period from `first` to `last` took, but by no more than four.
That span holds one interval fewer than it is expected to take.
-/
def Network.retarget (network : Network) (first last : Header) : UInt32 :=
  let expected := network.period * blockInterval
  let taken := min (max (last.time.toNat - first.time.toNat) (expected / 4)) (expected * 4)
  let old := (if network.bip94 then first else last).target.toNat
  encodeTarget (min (old * taken / expected) network.powLimit)

/-- The target that a header with this `time` must state. -/
def Network.requiredBits (network : Network) (ancestors : Ancestors) (time : UInt32) : UInt32 :=
  let parent := ancestors.headD network.genesis
  let sinceRetarget := ancestors.length % network.period
  if sinceRetarget = 0 then
    if network.retargets then network.retarget (ancestors.getD (network.period - 1) network.genesis) parent
    else parent.bits
  else if network.easyWhenLate then
    let easiest := encodeTarget network.powLimit
    if time.toNat > parent.time.toNat + 2 * blockInterval then easiest
    else (((ancestors.take sinceRetarget).map (·.bits)).find? (· ≠ easiest)).getD easiest
  else parent.bits

def Header.checkAfter (header : Header) (network : Network) (ancestors : Ancestors) : Checked Unit := do
  let height := ancestors.length
  let parent := ancestors.headD network.genesis
  require .parentKnown (header.previous = parent.hash)
  require .difficulty (header.bits = network.requiredBits ancestors header.time)
  require .afterMedianTime (medianTime ancestors < header.time.toNat)
  require .noTimeWarp (network.bip94 → height % network.period = 0 →
    parent.time.toNat ≤ header.time.toNat + blockInterval)

/-- The version is signed. -/
def Header.checkVersion (header : Header) (network : Network) (height : Nat) : Checked Unit := do
  let version := header.version.toInt32.toInt
  require .headerVersion (network.since.coinbaseHeight ≤ height → 2 ≤ version)
  require .headerVersion (network.since.strictDer ≤ height → 3 ≤ version)
  require .headerVersion (network.since.checkLockTime ≤ height → 4 ≤ version)

end Bitcoin
