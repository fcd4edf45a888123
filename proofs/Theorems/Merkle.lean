import Spec.Merkle
import Theorems.Collision

/-! # What a merkle root commits to -/
namespace Bitcoin.Merkle

variable {xs ys : List Hash}

/-- Every message that is hashed on the way from `level` to its root. -/
def messages (level : List Hash) : List Bytes :=
  if level.length ≤ 1 then [] else (pairs level).map message ++ messages (parents level)
termination_by level.length
decreasing_by rw [length_parents]; omega

/-- A message hashed in one tree collides with a message hashed in the other. -/
def Collide (xs ys : List Hash) : Prop := ∃ a ∈ messages xs, ∃ b ∈ messages ys, Collision a b

/-- `hash` is an inner node of the tree over `leaves`, and so the hash of 64 known bytes. -/
def IsNode (hash : Hash) (leaves : List Hash) : Prop := ∃ m ∈ messages leaves, hash = hash256 m

theorem root_parents (long : 1 < xs.length) : root xs = root (parents xs) := by
  rw [root, if_neg (by omega)]

theorem root_singleton (leaf : Hash) : root [leaf] = leaf := by
  rw [root]; rfl

theorem mutated_parents (long : 1 < xs.length) :
    mutated xs = (hasTwins xs || mutated (parents xs)) := by
  rw [mutated, if_neg (by omega)]

private theorem messages_parents (long : 1 < xs.length) :
    messages xs = (pairs xs).map message ++ messages (parents xs) := by
  rw [messages, if_neg (by omega)]

private theorem mem_lowest (long : 1 < xs.length) {p : Hash × Hash} (member : p ∈ pairs xs) :
    message p ∈ messages xs :=
  messages_parents long ▸ List.mem_append_left _ (List.mem_map_of_mem member)

private theorem mem_higher (long : 1 < xs.length) {m : Bytes}
    (member : m ∈ messages (parents xs)) : m ∈ messages xs :=
  messages_parents long ▸ List.mem_append_right _ member

private theorem message_injective {p q : Hash × Hash} (same : message p = message q) : p = q := by
  obtain ⟨⟨a, lengthA⟩, ⟨b, _⟩⟩ := p
  obtain ⟨⟨c, lengthC⟩, ⟨d, _⟩⟩ := q
  obtain ⟨rfl, rfl⟩ :=
    (ByteArray.append_eq_append_iff_of_size_eq_left (lengthA.trans lengthC.symm)).mp same
  rfl

private theorem pairs_eq_or_collide (longX : 1 < xs.length) (longY : 1 < ys.length)
    (same : parents xs = parents ys) : pairs xs = pairs ys ∨ Collide xs ys := by
  refine Classical.or_iff_not_imp_right.mpr fun none => ?_
  have lengths : (pairs xs).length = (pairs ys).length := by
    simpa [parents] using congrArg List.length same
  refine List.ext_getElem lengths fun i inX inY => message_injective ?_
  refine Classical.byContradiction fun differ => none ?_
  refine ⟨_, mem_lowest longX (List.getElem_mem inX), _, mem_lowest longY (List.getElem_mem inY),
    differ, ?_⟩
  simpa [parents, inX, inY] using congrArg (·[i]?) same

private theorem Collide.of_parents (longX : 1 < xs.length) (longY : 1 < ys.length) :
    Collide (parents xs) (parents ys) → Collide xs ys
  | ⟨a, inX, b, inY, collision⟩ => ⟨a, mem_higher longX inX, b, mem_higher longY inY, collision⟩

private theorem Collide.symm : Collide xs ys → Collide ys xs
  | ⟨a, inX, b, inY, differ, same⟩ => ⟨b, inY, a, inX, differ.symm, same.symm⟩

private theorem pairs_injective (same : pairs xs = pairs ys)
    (unambiguous : xs.length = ys.length ∨ hasTwins xs = false ∧ hasTwins ys = false) :
    xs = ys := by
  induction xs using pairs.induct generalizing ys with
  | case1 => match ys with | [] | [_] | _ :: _ :: _ => simp [pairs] at same ⊢
  | case2 last =>
    match ys with
    | [_] | _ :: _ :: _ => simp [pairs, hasTwins] at same unambiguous ⊢ <;> grind
  | case3 left right rest ih =>
    match ys with
    | [_] => simp [pairs, hasTwins] at same unambiguous; grind
    | _ :: _ :: other =>
      simp only [pairs, List.cons.injEq, Prod.mk.injEq] at same
      obtain ⟨⟨rfl, rfl⟩, same⟩ := same
      rw [ih same (by simp [hasTwins] at unambiguous; grind)]

/-- Two equally long lists with one root are equal, or their trees hold a collision. -/
theorem root_binds (lengths : xs.length = ys.length) (same : root xs = root ys) :
    xs = ys ∨ Collide xs ys := by
  induction xs using root.induct generalizing ys with
  | case1 xs short =>
    match xs, ys with
    | [], [] => exact .inl rfl
    | [x], [y] => exact .inl (by simpa [root_singleton] using same)
  | case2 xs long ih =>
    have longX : 1 < xs.length := by omega
    have longY : 1 < ys.length := by omega
    rw [root_parents longX, root_parents longY] at same
    obtain above | collide := ih (by simp [length_parents, lengths]) same
    · exact (pairs_eq_or_collide longX longY above).imp_left (pairs_injective · (.inl lengths))
    · exact .inr (collide.of_parents longX longY)

/-! ## Lists of any two lengths -/

private theorem fst_mem {p : Hash × Hash} (member : p ∈ pairs xs) : p.1 ∈ xs := by
  induction xs using pairs.induct <;> simp [pairs] at member <;> grind

private theorem parent_isNode (long : 1 < xs.length) {hash : Hash} (member : hash ∈ parents xs) :
    IsNode hash xs :=
  have ⟨_, pair, hashed⟩ := List.mem_map.mp member
  ⟨_, mem_lowest long pair, hashed.symm⟩

private theorem IsNode.of_parents (long : 1 < xs.length) {hash : Hash} :
    IsNode hash (parents xs) → IsNode hash xs
  | ⟨m, member, hashed⟩ => ⟨m, mem_higher long member, hashed⟩

private theorem leaf_or_node_of_parents (long : 1 < xs.length) {hash : Hash}
    (inTree : hash ∈ parents xs ∨ IsNode hash (parents xs)) : IsNode hash xs :=
  inTree.elim (parent_isNode long) (.of_parents long)

private theorem parents_ne_nil (long : 1 < xs.length) : parents xs ≠ [] :=
  List.ne_nil_of_length_pos (by rw [length_parents]; omega)

private theorem root_inTree (some : xs ≠ []) : root xs ∈ xs ∨ IsNode (root xs) xs := by
  induction xs using root.induct with
  | case1 xs short => match xs with | [x] => simp [root_singleton]
  | case2 xs long ih =>
    have long : 1 < xs.length := by omega
    exact .inr (root_parents long ▸ leaf_or_node_of_parents long (ih (parents_ne_nil long)))

private theorem root_isNode (long : 1 < xs.length) : IsNode (root xs) xs :=
  root_parents long ▸ leaf_or_node_of_parents long (root_inTree (parents_ne_nil long))

private theorem message_inTree {m : Bytes} (member : m ∈ messages xs) :
    ∃ p, m = message p ∧ (p.1 ∈ xs ∨ IsNode p.1 xs) := by
  induction xs using root.induct with
  | case1 xs short => rw [messages, if_pos short] at member; cases member
  | case2 xs long ih =>
    have long : 1 < xs.length := by omega
    rw [messages_parents long, List.mem_append, List.mem_map] at member
    obtain ⟨p, pair, rfl⟩ | higher := member
    · exact ⟨p, rfl, .inl (fst_mem pair)⟩
    · obtain ⟨p, rfl, inTree⟩ := ih higher
      exact ⟨p, rfl, .inr (leaf_or_node_of_parents long inTree)⟩

private theorem descend (longX : 1 < xs.length) (longY : 1 < ys.length)
    (above : ∃ node ∈ parents xs, IsNode node (parents ys)) :
    Collide xs ys ∨ ∃ leaf ∈ xs, IsNode leaf ys := by
  obtain ⟨_, parent, m, member, hashed⟩ := above
  obtain ⟨p, pair, rfl⟩ := List.mem_map.mp parent
  by_cases same : message p = m
  · obtain ⟨q, rfl, inTree⟩ := message_inTree member
    cases message_injective same
    exact .inr ⟨p.1, fst_mem pair, leaf_or_node_of_parents longY inTree⟩
  · exact .inl ⟨_, mem_lowest longX pair, m, mem_higher longY member, same, hashed⟩

/--
The mutation check leaves one ambiguity only, the known one of 64-byte transactions: two lists that
pass it and share a root are equal, or collide, or a leaf of one is an inner node of the other.
-/
theorem unmutated_root_binds (someX : xs ≠ []) (someY : ys ≠ [])
    (cleanX : mutated xs = false) (cleanY : mutated ys = false) (same : root xs = root ys) :
    xs = ys ∨ Collide xs ys ∨ (∃ leaf ∈ xs, IsNode leaf ys) ∨ (∃ leaf ∈ ys, IsNode leaf xs) := by
  induction xs using root.induct generalizing ys with
  | case1 xs short =>
    match xs, ys with
    | [x], [y] => exact .inl (by simpa [root_singleton] using same)
    | [x], _ :: _ :: _ =>
      rw [root_singleton] at same
      exact .inr (.inr (.inl ⟨x, by simp, same ▸ root_isNode (by simp)⟩))
  | case2 xs long ih =>
    have longX : 1 < xs.length := by omega
    by_cases longY : 1 < ys.length
    · rw [root_parents longX, root_parents longY] at same
      rw [mutated_parents ‹_›, Bool.or_eq_false_iff] at cleanX cleanY
      obtain above | collide | node | node :=
        ih (parents_ne_nil longX) (parents_ne_nil longY) cleanX.2 cleanY.2 same
      · exact (pairs_eq_or_collide longX longY above).imp
          (pairs_injective · (.inr ⟨cleanX.1, cleanY.1⟩)) .inl
      · exact .inr (.inl (collide.of_parents longX longY))
      · exact .inr ((descend longX longY node).imp_right .inl)
      · exact .inr ((descend longY longX node).imp .symm .inr)
    · match ys with
      | [y] =>
        rw [root_singleton] at same
        exact .inr (.inr (.inr ⟨y, by simp, same ▸ root_isNode longX⟩))
      | _ :: _ :: _ => simp at longY

end Bitcoin.Merkle
