import Program.Alone
import Spec.Chain.Node

/-! # The requests that build a chain: `submit-header` and `submit-block` -/
namespace Bitcoin.Program

structure Session where
  network : Network
  node : Node := .start network
  /-- The headers with the most work that are not ruled out. No rule depends on them. -/
  best : Fork := {}
  /-- Up to this height, any of several headers may be the best, so none is named. -/
  tiedAt : Option Nat := none

/-- Of equals the first seen stays the best. Once that is ruled out, the active chain comes first. -/
def bestFork (node : Node) (old : Fork) (added : Option Fork) : Fork :=
  let best := (added.filter (old.work < ·.work)).getD old
  if node.isRuledOut best then
    node.index.fold (init := { headers := node.active.headers, work := node.work }) fun best _ fork =>
      if best.work < fork.work && !node.isRuledOut fork then fork else best
  else best

def describeEvents (events : List Event) : List Answer :=
  let connected := events.filterMap fun | .connected block undo => some (block, undo) | _ => none
  let disconnected := events.filterMap fun | .disconnected block => some block | _ => none
  let undo := connected.flatMap (·.2)
  let coins := undo.flatten
  [ hashes "disconnected" (disconnected.map (·.header.hash)), hashes "connected" (connected.map (·.1.header.hash)),
    numbers "spent-counts" (undo.map (·.length)), numbers "spent-amounts" (coins.map (·.output.value)),
    byteStrings "spent-scripts" (coins.map (·.output.script)), numbers "spent-heights" (coins.map (·.height)),
    numbers "spent-coinbase" (coins.map (·.fromCoinbase.toNat)) ]

/-- Reports a step at which the node had `known` the header before, and forgets its events. -/
def finishStep (session : Session) (header : Header) (known : Bool) (verdict : Checked Unit) :
    Session × List Answer :=
  let { network, node, best, tiedAt } := session
  let events := node.events.reverse
  let verdict := do
    verdict
    events.forM fun | .failed rule => throw rule | _ => pure ()
  let best := bestFork node best (if known then none else node.index[header.hash]?)
  let tip := (node.active.links.head?.map (·.1.header)).getD network.genesis
  let (bestHeader, bestHeight) := (best.headers.headD network.genesis, best.headers.length)
  -- After a refusal, Bitcoin Core lets chance choose between headers of equal work.
  let tiedAt := if !verdict.toBool && bestHeader ≠ tip then some bestHeight else tiedAt
  ( { network, node := { node with events := [] }, best, tiedAt },
    [ bit "parsed" true, bit "accepted" verdict.toBool, hashes "tip" [tip.hash],
      number "height" node.active.ledger.height, number "best-height" bestHeight ]
      ++ (if tiedAt.all (· < bestHeight) then [hashes "best-header" [bestHeader.hash]] else [])
      ++ blockState verdict ++ describeEvents events )

def submitHeader (session : Session) (now : Nat) (raw : Bytes) : Session × List Answer :=
  match Header.decode raw 0 with
  | none => (session, [bit "parsed" false])
  | some (header, _) =>
    let known := session.node.index.contains header.hash
    let (node, verdict) := session.node.submitHeader session.network now header
    finishStep { session with node } header known verdict

def submitBlock (session : Session) (now : Nat) (raw : Bytes) : Session × List Answer :=
  match Block.decode raw 0 with
  | none => (session, [bit "parsed" false])
  | some (block, _) =>
    let known := session.node.index.contains block.header.hash
    let (node, verdict) := session.node.submitBlock session.network now block
    let new := verdict matches .ok true
    let stored := (node.stored[block.header]?.filter fun _ => new).map (byteStrings "stored" [·.block.encode])
    let (session, answers) := finishStep { session with node } block.header known (discard verdict)
    (session, bit "new" new :: answers ++ stored.toList)

end Bitcoin.Program
