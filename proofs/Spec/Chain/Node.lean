import Spec.Chain.Validity
import Std.Data.HashMap
import Std.Data.HashSet

/-! # A node: what it keeps of the headers and blocks that it is sent, and which fork it follows -/
namespace Bitcoin

instance : Hashable Hash := ⟨fun hash => Hashable.hash hash.bytes⟩
instance : Hashable Header := ⟨fun header => mixHash (hash header.time) (hash header.nonce)⟩

/-- A chain of headers above genesis, newest first. -/
structure Fork where
  headers : List Header := []
  work : Nat := 0

structure Stored where
  block : Block
  /-- How many blocks were stored before it. -/
  arrival : Nat

inductive Event
  | connected (block : Block) (undo : Undo)
  | disconnected (block : Block)
  /-- A stored block failed when its turn came. -/
  | failed (rule : Rule)

structure Node where
  /-- Every accepted header, by its hash, with all that come before it. -/
  index : Std.HashMap Hash Fork
  stored : Std.HashMap Header Stored := ∅
  /-- The forks that end in genesis or in a stored block. -/
  forks : List Fork := [{}]
  invalid : Std.HashSet Header := ∅
  active : Chain := {}
  /-- The work of `active`, between one block and the next. -/
  work : Nat := 0
  /-- Newest first. -/
  events : List Event := []

namespace Node

def start (network : Network) : Node := { index := {(network.genesis.hash, {})} }

def isRuledOut (node : Node) (fork : Fork) : Bool := fork.headers.any (· ∈ node.invalid)

def isComplete (node : Node) (fork : Fork) : Bool := fork.headers.all (· ∈ node.stored)

/-! ## Moving to another fork -/

/-- Undoes blocks until the active chain is a part of `goal`. -/
def rewind (node : Node) (goal : List Header) : Node :=
  match _shape : node.active.links with
  | [] => node
  | (block, undo) :: links =>
    if node.active.headers.isSuffixOf goal then node
    else rewind (goal := goal) { node with
      active := { links, ledger := node.active.ledger.disconnect block undo }
      events := .disconnected block :: node.events }
termination_by node.active.links.length
decreasing_by simp [_shape]

/-- Connects the blocks of these headers, oldest first, until one fails. Tells whether none did. -/
def advance (node : Node) (network : Network) : List Header → Node × Bool
  | [] => (node, true)
  | header :: later =>
    match node.stored[header]? with
    | none => (node, false)
    | some { block, .. } =>
      match node.active.extend network block with
      | .error rule =>
        ({ node with invalid := node.invalid.insert header, events := .failed rule :: node.events }, false)
      | .ok active =>
        let undo := (active.links.head?.map (·.2)).getD []
        advance { node with active, events := .connected block undo :: node.events } network later

def moveTo (node : Node) (network : Network) (goal : List Header) : Node × Bool :=
  let node := node.rewind goal
  node.advance network (goal.take (goal.length - node.active.links.length)).reverse

/-! ## The choice between forks -/

/-- When a fork became complete. If one block completed several, then by their earlier blocks. -/
def seniority (node : Node) (fork : Fork) : List Nat :=
  let arrivals := fork.headers.filterMap fun header => node.stored[header]?.map (·.arrival)
  arrivals.foldl max 0 :: arrivals.reverse

def prefers (node : Node) (a b : Fork) : Bool :=
  if a.work = b.work then node.seniority a ≤ node.seniority b else b.work < a.work

/-- The complete forks with no less work than the active one, the best first. That one is among them. -/
def contenders (node : Node) : List Fork :=
  (node.forks.filter fun fork => node.work ≤ fork.work && node.isComplete fork).mergeSort node.prefers

/-- Tries each fork in turn, and stays on the first that is valid. -/
def settle (node : Node) (network : Network) : List Fork → Node
  | [] => node
  | fork :: worse =>
    if node.isRuledOut fork then node.settle network worse
    else
      match node.moveTo network fork.headers with
      | (node, true) => { node with work := fork.work }
      | (node, false) => node.settle network worse

/-! ## Taking headers and blocks -/

def maxClockLead : Nat := 2 * 60 * 60

/-- The fork that ends in `header`, if the node accepts it when its clock reads `now`. -/
def placeHeader (node : Node) (network : Network) (now : Nat) (header : Header) : Checked Fork :=
  match node.index[header.hash]? with
  | some known => do
    -- Another header could be known by this hash only through a collision.
    require .notKnownInvalid (known.headers.headD network.genesis = header ∧ node.isRuledOut known = false)
    return known
  | none => do
    require .proofOfWork (header.hasWork network)
    let parent ← expect .parentKnown node.index[header.previous]?
    require .parentValid (node.isRuledOut parent = false)
    let ancestors := parent.headers ++ [network.genesis]
    header.checkAfter network ancestors
    require .notInFuture (header.time.toNat ≤ now + maxClockLead)
    header.checkVersion network ancestors.length
    return { headers := header :: parent.headers, work := parent.work + header.work }

def note (node : Node) (header : Header) (fork : Fork) : Node :=
  { node with index := node.index.insertIfNew header.hash fork }

def submitHeader (node : Node) (network : Network) (now : Nat) (header : Header) : Node × Checked Unit :=
  match node.placeHeader network now header with
  | .error rule => (node, throw rule)
  | .ok fork => (node.note header fork, pure ())

/-- A block that breaks one of these may be a forgery of a valid one with the same header. -/
def showsForgery (rule : Rule) : Bool :=
  rule ∈ [.merkleRootMatches, .merkleNotMutated, .witnessReservedValue, .witnessCommitment, .witnessCommitted]

def store (node : Node) (block : Block) (fork : Fork) : Node :=
  { node with
    stored := node.stored.insert block.header { block, arrival := node.forks.length }
    forks := fork :: node.forks }

/-- Yields whether the block was new. One that fails on its own leaves no trace, not even its header. -/
def submitBlock (node : Node) (network : Network) (now : Nat) (block : Block) : Node × Checked Bool :=
  match do block.check network; node.placeHeader network now block.header with
  | .error rule => (node, throw rule)
  | .ok fork =>
    let node := node.note block.header fork
    if fork.headers = [] ∨ block.header ∈ node.stored then (node, pure false)
    else
      match block.checkAfter network (fork.headers.tail ++ [network.genesis]) with
      | .error rule =>
        (if showsForgery rule then node else { node with invalid := node.invalid.insert block.header }, throw rule)
      | .ok () =>
        let node := node.store block fork
        (node.settle network node.contenders, pure true)

end Node

/-- A node that has been sent any headers and blocks, in any order and at any times. -/
inductive Node.Reachable (network : Network) : Node → Prop
  | start : Reachable network (.start network)
  | header {node} (now header) : Reachable network node → Reachable network (node.submitHeader network now header).1
  | block {node} (now block) : Reachable network node → Reachable network (node.submitBlock network now block).1

end Bitcoin
