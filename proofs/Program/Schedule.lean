import Kernel.Codes
import Program.Words
import Spec.Chain.Header

/-!
# Three requests beyond the protocol

They ask about heights that no test can mine up to. `compare/schedule.cpp` answers them for Bitcoin Core.
-/
namespace Bitcoin.Program

/-- `COUNT:TIME:BITS`, for so many headers in a row. -/
def readRun (text : Bytes) : Reading (List Header) := do
  let [some count, some time, some bits] := (cut text ':').map (asString · |>.toNat?)
    | throw "a run of ancestors is not COUNT:TIME:BITS"
  unless count ≤ 10_000_000 do throw "a run of ancestors is too long"
  return .replicate count (genesisHeader (.ofNat time) (.ofNat bits) 0)

/-- `ancestors=` lists runs from genesis on, and `time=` is that of the header after them. -/
def answerRequiredBits (request : Request) : Reading (List Answer) := do
  let ancestors := (← (← request.list "ancestors").mapM readRun).flatten.reverse
  return [number "bits" ((← request.network).requiredBits ancestors (.ofNat (← request.number "time")))]

def answerSubsidy (request : Request) : Reading (List Answer) := do
  let height ← request.number "height"
  unless height < 2 ^ 31 do throw "height= is too great"
  return [number "subsidy" ((← request.network).subsidy height)]

def answerParameters (request : Request) : Reading (List Answer) := do
  let network ← request.network
  let { coinbaseHeight, strictDer, checkLockTime, relativeLocks, segwit } := network.since
  let exceptions := network.scriptExceptions.map fun (hash, flags) =>
    number s!"flags-of-{asString (toHex hash.bytes)}" (Kernel.flagBits flags)
  return [
    hashes "genesis" [network.genesis.hash], hashes "pow-limit" [.shownAs network.powLimit],
    byteStrings "challenge" network.challenge.toList, bit "bip94" network.bip94,
    numbers "activations" [coinbaseHeight, strictDer, checkLockTime, relativeLocks, segwit]] ++ exceptions

end Bitcoin.Program
