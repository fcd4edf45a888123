import Spec.Crypto.Curve

/-! # The curve's `p` is prime, by Lucas's test, so every coordinate but zero has an inverse -/
namespace Bitcoin.Curve

variable {n a : Nat}

theorem powerMod_eq (base exponent modulus : Nat) :
    powerMod base exponent modulus = base ^ exponent % modulus := by
  fun_induction powerMod base exponent modulus with
  | case1 => rfl
  | case2 exponent _ ih =>
    rw [ih, Nat.mul_mod, ← Nat.pow_mod, ← Nat.mul_mod, ← Nat.pow_mul, ← Nat.pow_add, Nat.div_add_mod']

/-- The conclusion of Fermat's little theorem, which only a prime meets. -/
def Fermat (n : Nat) : Prop := 1 < n ∧ ∀ x, 0 < x → x < n → x ^ (n - 1) % n = 1

theorem Fermat.coprime (fermat : Fermat n) {m : Nat} (apart : ¬n ∣ m) : Nat.Coprime m n := by
  have large := fermat.1
  have divides := Nat.gcd_dvd_right m n
  have proper : m.gcd n < n := Nat.lt_of_le_of_ne (Nat.le_of_dvd (by omega) divides)
    fun same => apart (same ▸ Nat.gcd_dvd_left m n)
  have power := fermat.2 _ (Nat.gcd_pos_of_pos_right m (by omega)) proper
  refine Nat.dvd_one.mp (power ▸ (Nat.dvd_mod_iff divides).mpr ?_)
  simpa using Nat.pow_dvd_pow (m.gcd n) (m := 1) (n := n - 1) (by omega)

private theorem pow_add_period {d : Nat} (period : a ^ d % n = 1) (k j : Nat) :
    a ^ (d * k + j) % n = a ^ j % n := by
  rw [Nat.pow_add, Nat.pow_mul, Nat.mul_mod, Nat.pow_mod, period, Nat.one_pow, ← Nat.mul_mod, Nat.one_mul]

private theorem pow_multiple {d e : Nat} (large : 1 < n) (period : a ^ d % n = 1) (multiple : d ∣ e) :
    a ^ e % n = 1 := by
  obtain ⟨k, rfl⟩ := multiple
  exact (pow_add_period period k 0).trans (Nat.mod_eq_of_lt large)

private theorem pow_gcd (d e : Nat) : a ^ d % n = 1 → a ^ e % n = 1 → a ^ d.gcd e % n = 1 := by
  induction d, e using Nat.gcd.induction with
  | H0 e => simp
  | H1 d e _ ih =>
    intro first second
    rw [Nat.gcd_rec]
    exact ih (by rw [← pow_add_period first (e / d), Nat.div_add_mod, second]) first

/-- If `a` has order `n - 1`, its powers are all the numbers from 1 to `n - 1`. -/
private theorem fermat_of_order (large : 1 < n) (period : a ^ (n - 1) % n = 1)
    (least : ∀ d, 0 < d → d < n - 1 → a ^ d % n ≠ 1) : Fermat n := by
  let powers := (List.range (n - 1)).map (a ^ · % n)
  have each : ∀ x ∈ powers, x ^ (n - 1) % n = 1 := by
    simp only [powers, List.forall_mem_map, ← Nat.pow_mod, ← Nat.pow_mul]
    exact fun i _ => pow_multiple large period (Nat.dvd_mul_left ..)
  have distinct : powers.Nodup := by
    refine List.pairwise_map.mpr (List.pairwise_lt_range.imp_of_mem fun {i j} _ inside lt same => ?_)
    have := List.mem_range.mp inside
    refine least (i + (n - 1 - j)) (by omega) (by omega) ?_
    rw [Nat.pow_add, Nat.mul_mod, same, ← Nat.mul_mod, ← Nat.pow_add, Nat.add_sub_cancel' (by omega), period]
  refine ⟨large, fun x positive small => each x (Classical.byContradiction fun missing => ?_)⟩
  have zero : 0 ∉ powers := fun member => by
    have := each 0 member
    rw [Nat.zero_pow (by omega)] at this
    cases this
  have crowded := List.Nodup.length_le_of_subset (l₁ := 0 :: x :: powers) (l₂ := List.range n)
    (by simp only [List.nodup_cons, List.mem_cons]; grind)
    (by simp only [List.cons_subset, List.mem_range]
        refine ⟨by omega, small, fun y member => ?_⟩
        obtain ⟨_, _, rfl⟩ := List.mem_map.mp member
        exact List.mem_range.mpr (Nat.mod_lt _ (by omega)))
  simp only [powers, List.length_cons, List.length_map, List.length_range] at crowded
  omega

/-- Each prime factor of `n - 1` is in `primes`, and a small number has order `n - 1`. -/
def passesLucas (n : Nat) (primes : List Nat) : Bool :=
  1 < n && (primes.foldr (· * ·) 1) ^ 8 % (n - 1) = 0 && (List.range 14).any fun a =>
    powerMod a (n - 1) n = 1 && primes.all fun q => (n - 1) % q ≠ 0 || powerMod a ((n - 1) / q) n ≠ 1

private theorem lucas {primes : List Nat} (known : ∀ q ∈ primes, Fermat q) (passes : passesLucas n primes) :
    Fermat n := by
  simp only [passesLucas, powerMod_eq, Bool.and_eq_true, Bool.or_eq_true, decide_eq_true_eq, List.any_eq_true,
    List.all_eq_true] at passes
  obtain ⟨⟨large, covered⟩, a, -, period, witness⟩ := passes
  refine fermat_of_order large period fun d positive small short => ?_
  obtain ⟨m, split⟩ := Nat.gcd_dvd_right d (n - 1)
  have apart (q) (member : q ∈ primes) : ¬q ∣ m := by
    rintro ⟨k, rfl⟩
    rw [Nat.mul_left_comm] at split
    refine (witness q member).elim (· (Nat.mod_eq_zero_of_dvd ⟨_, split⟩)) (· ?_)
    refine pow_multiple large (pow_gcd _ _ short period) ⟨k, ?_⟩
    exact Nat.div_eq_of_eq_mul_right (Nat.lt_trans Nat.one_pos (known q member).1) split
  have coprime : Nat.Coprime m (primes.foldr (· * ·) 1) :=
    List.foldrRecOn primes _ (motive := Nat.Coprime m) (Nat.coprime_one_right m)
      fun _ rest q member => ((known q member).coprime (apart q member)).mul_right rest
  have divides : m ∣ n - 1 := ⟨_, split.trans (Nat.mul_comm ..)⟩
  cases (coprime.pow_right 8).eq_one_of_dvd (Nat.dvd_trans divides (Nat.dvd_of_mod_eq_zero covered))
  have := Nat.gcd_le_left (n - 1) positive
  omega

def certified : List Nat → Bool
  | [] => true
  | n :: smaller => passesLucas n smaller && certified smaller

private theorem certified_sound {primes : List Nat} (passes : certified primes) : ∀ q ∈ primes, Fermat q := by
  induction primes with
  | nil => nofun
  | cons n smaller ih =>
    rw [certified, Bool.and_eq_true] at passes
    exact List.forall_mem_cons.mpr ⟨lucas (ih passes.2) passes.1, ih passes.2⟩

theorem fermat_p : Fermat p :=
  certified_sound (primes := [p,
    205115282021455665897114700593932402728804164701536103180137503955397371,
    255515944373312847190720520512484175977, 132896956044521568488119, 22149492674086928081353,
    173378833005251801, 107590001, 13331831, 7240687, 1206781, 96557, 41201, 24809, 20113, 13441, 7723, 5323,
    4423, 2657, 2621, 1627, 1373, 971, 887, 443, 419, 271, 239, 131, 103, 101, 97, 83, 67, 53, 41, 31, 29, 19,
    17, 13, 11, 7, 5, 3, 2]) (by decide +kernel) p List.mem_cons_self

theorem mul_inverse [NeZero n] (fermat : Fermat n) {x : Fin n} (nonzero : x ≠ 0) : x * inverse x = 1 := by
  have large := fermat.1
  have power := fermat.2 x (Nat.pos_of_ne_zero (by simpa using nonzero)) x.isLt
  rw [show n - 1 = n - 2 + 1 by omega, Nat.pow_succ'] at power
  ext
  simp [inverse, powerMod_eq, Fin.val_mul, power]
  exact (Nat.mod_eq_of_lt large).symm

end Bitcoin.Curve
