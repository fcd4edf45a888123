import Program.Chain
import Program.Schedule
import Std.Time.DateTime.Timestamp

/-! # The specification as a program that speaks the line protocol of docs/protocol.md -/
namespace Bitcoin.Program

/-- No answers mean `abstain`. -/
def respond (session : Option Session) (now : Nat) (request : Request) :
    Reading (Option Session × Option (List Answer)) := do
  let step (submit : Session → Nat → Bytes → Session × List Answer) := do
    let some session := session | throw "a chain begins with `start`"
    let (session, answers) := submit session now (← request.bytes "bytes")
    return (some session, some answers)
  match request.verb with
  | "hello" => return (session, some ["targets=tx,script,block,chain".toUTF8])
  | "tx" => return (session, ← answerTx request)
  | "script" => return (session, ← answerScript request)
  | "block" => return (session, ← answerBlock request)
  | "start" => return (some { network := ← request.network }, some [])
  | "submit-header" => step submitHeader
  | "submit-block" => step submitBlock
  | "required-bits" => return (session, ← answerRequiredBits request)
  | "subsidy" => return (session, ← answerSubsidy request)
  | "parameters" => return (session, ← answerParameters request)
  | _ => return (session, none)

def reply : Option (List Answer) → Bytes
  | none => "abstain\n".toUTF8
  | some answers => (answers.foldl (·.push ' '.toUInt8 ++ ·) "ok".toUTF8).push '\n'.toUInt8

/-- The next line without its end. There is none at the end of the input. -/
def nextLine (input : IO.FS.Stream) : IO (Option Bytes) := do
  let line ← input.getLine
  return if line.isEmpty then none else some line.trimAsciiEnd.toString.toUTF8

end Bitcoin.Program

open Bitcoin.Program in
def main (arguments : List String) : IO UInt32 := do
  unless arguments.isEmpty do
    IO.eprintln "spec takes no arguments. It answers the line protocol on standard input, as in"
    IO.eprintln "  fathomline fuzz --reference exec:proofs/spec"
    return 2
  let input ← IO.getStdin
  let output ← IO.getStdout
  let mut session := none
  repeat
    let some line ← nextLine input | break
    let request := Request.parse line
    let now := (← Std.Time.Timestamp.now).toSecondsSinceUnixEpoch.toInt.toNat
    match respond session now request with
    | .ok (next, answers) =>
      session := next
      output.write (reply answers)
      output.flush
    | .error complaint =>
      IO.eprintln s!"error: cannot answer `{request.verb}`: {complaint}"
      return 2
  return 0
