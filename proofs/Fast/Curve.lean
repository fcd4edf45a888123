import Fast.Prime

/-!
# `combine` with one inversion, where the definition has hundreds

The steps are those of the definition, on triples that stand for (x / z², y / z³). So the proof needs
no law of the group. The integers are reduced only where they would otherwise grow.
-/
namespace Bitcoin.Curve
open Lean.Grind

structure Jacobian where
  (x y z : Int)

@[noinline] def modulus : Int := p

@[inline] def reduce (n : Int) : Int := n % modulus

namespace Jacobian

def infinity : Jacobian := ⟨0, 0, 0⟩

def of : Point → Jacobian
  | .infinity => infinity
  | .at x y => ⟨x.val, y.val, 1⟩

def double (a : Jacobian) : Jacobian :=
  let twoY := a.y + a.y
  let twoYY := reduce (twoY * a.y)
  let half := a.x * twoYY
  let s := half + half
  let m := reduce (3 * (a.x * a.x))
  let x := reduce (m * m - s - s)
  ⟨x, reduce (m * (s - x) - 2 * (twoYY * twoYY)), reduce (twoY * a.z)⟩

def add (a b : Jacobian) : Jacobian :=
  if a.z = 0 then b
  else if b.z = 0 then a
  else
    let (aa, bb) := (reduce (a.z * a.z), reduce (b.z * b.z))
    let (u, s) := (reduce (a.x * bb), reduce (a.y * bb * b.z))
    let (h, r) := (reduce (b.x * aa - u), reduce (b.y * aa * a.z - s))
    if h = 0 then if r = 0 then a.double else infinity
    else
      let hh := reduce (h * h)
      let (hhh, v) := (hh * h, u * hh)
      let x := reduce (r * r - hhh - v - v)
      ⟨x, reduce (r * (v - x) - s * hhh), reduce (h * a.z * b.z)⟩

def doubles (a : Jacobian) : Nat → List Jacobian
  | 0 => []
  | count + 1 => let next := a.double; next :: next.doubles count

/-- `known` holds some of the point's doubles, worked out beforehand. -/
def times (a : Jacobian) (known : List Jacobian) (count : Nat) : Jacobian :=
  if count = 0 then infinity
  else
    let even := (match known with | next :: _ => next | [] => a.double).times known.tail (count / 2)
    if count % 2 = 1 then a.add even else even

end Jacobian

/-- An integer as a coordinate. -/
def residue (n : Int) : Fin p := @Int.cast _ Ring.intCast n

def Jacobian.point (a : Jacobian) : Point :=
  if a.z = 0 then .infinity
  else
    let w := inverse (residue a.z)
    .at (residue a.x * w * w) (residue a.y * w * w * w)

def generatorDoubles : List Jacobian := (Jacobian.of generator).doubles 256

def combineInJacobian (a b : Nat) (point : Point) : Point :=
  (((Jacobian.of generator).times generatorDoubles a).add ((Jacobian.of point).times [] b)).point

/-! ## The proof -/

private theorem residue_add (a b : Int) : residue (a + b) = residue a + residue b := Ring.intCast_add a b
private theorem residue_sub (a b : Int) : residue (a - b) = residue a - residue b := Ring.intCast_sub a b
private theorem residue_mul (a b : Int) : residue (a * b) = residue a * residue b := Ring.intCast_mul a b
private theorem residue_reduce (a : Int) : residue (reduce a) = residue a := IsCharP.intCast_emod p a
private theorem residue_two : residue 2 = 2 := by decide
private theorem residue_three : residue 3 = 3 := by decide
private theorem residue_one : residue 1 = 1 := by decide
private theorem residue_val (x : Fin p) : residue x.val = x :=
  (Ring.intCast_natCast x.val).trans (Fin.ofNat_val_eq_self x)

private theorem reduce_eq_zero {a : Int} : reduce a = 0 ↔ residue a = 0 := (IsCharP.intCast_eq_zero_iff p a).symm

local macro "push_residue" : tactic => `(tactic| simp only
  [residue_add, residue_sub, residue_mul, residue_reduce, residue_two, residue_three, reduce_eq_zero, *])

private theorem product_eq_zero {a b : Fin p} : a * b = 0 ↔ a = 0 ∨ b = 0 := by
  by_cases zero : a = 0
  · simp [zero, Fin.zero_mul]
  · have := mul_inverse fermat_p zero
    grind

private def Jacobian.Is (a : Jacobian) : Point → Prop
  | .infinity => a.z = 0
  | .at x y => residue a.z ≠ 0 ∧ residue a.x = x * (residue a.z * residue a.z)
    ∧ residue a.y = y * (residue a.z * residue a.z * residue a.z)

variable {a b : Jacobian} {P Q : Point}

private theorem Jacobian.Is.finite {x y : Fin p} (is : a.Is (.at x y)) : a.z ≠ 0 :=
  fun zero => is.1 (by rw [zero]; decide)

private theorem of_is (P : Point) : (Jacobian.of P).Is P := by
  cases P with
  | infinity => rfl
  | «at» x y =>
    simp only [Jacobian.of, Jacobian.Is, residue_val, residue_one, Fin.mul_one, and_true]
    decide

private theorem Jacobian.Is.point (is : a.Is P) : a.point = P := by
  cases P with
  | infinity => exact if_pos is
  | «at» x y =>
    have := mul_inverse fermat_p is.1
    simp only [Jacobian.point, if_neg is.finite, is.2.1, is.2.2, Point.at.injEq]
    grind

private theorem tangent {R : Type} [CommRing R] {l x y : R} (slope : l * (2 * y) = 3 * x * x) (zz : R) :
    3 * (x * zz * (x * zz)) = l * (2 * y) * zz * zz := by
  rw [slope]; grobner

private theorem Jacobian.Is.double (is : a.Is P) : a.double.Is P.double := by
  cases P with
  | infinity => simp [Jacobian.double, Point.double, Jacobian.Is, show a.z = 0 from is, reduce]
  | «at» x y =>
    obtain ⟨finite, isX, isY⟩ := is
    rw [Point.double]
    split
    next level => simp only [Jacobian.Is, Jacobian.double]; push_residue; grind
    next steep =>
      have twice : 2 * y ≠ 0 := fun zero => (product_eq_zero.mp zero).elim (by decide) steep
      have slope : 3 * x * x * inverse (2 * y) * (2 * y) = 3 * x * x := by
        have := mul_inverse fermat_p twice
        grind
      generalize 3 * x * x * inverse (2 * y) = l at slope
      have newZ : residue a.double.z = 2 * y * (residue a.z * residue a.z * residue a.z * residue a.z) := by
        simp only [Jacobian.double]; push_residue; grind
      refine ⟨by simp only [newZ, ne_eq, product_eq_zero (a := 2 * y), twice]; simpa [product_eq_zero], ?_, ?_⟩
      all_goals rw [newZ]; simp only [Jacobian.double]; push_residue
      all_goals rw [tangent slope]; clear newZ slope; grobner

private theorem Jacobian.Is.add (first : a.Is P) (second : b.Is Q) : (a.add b).Is (P.add Q) := by
  match P, Q with
  | .infinity, _ => rwa [Jacobian.add, if_pos (show a.z = 0 from first), Point.add]
  | .at .., .infinity => rwa [Jacobian.add, if_neg first.finite, if_pos (show b.z = 0 from second)]
  | .at x₁ y₁, .at x₂ y₂ =>
    have doubled := first.double
    simp only [Jacobian.add, if_neg first.finite, if_neg second.finite, Point.add]
    obtain ⟨finiteA, isX₁, isY₁⟩ := first
    obtain ⟨finiteB, isX₂, isY₂⟩ := second
    generalize run : reduce (b.x * _ - _) = h
    generalize rise : reduce (b.y * _ * _ - _) = r
    have isRun : residue h = (x₂ - x₁) * (residue a.z * residue b.z * (residue a.z * residue b.z)) := by
      subst run; clear rise; push_residue; grind
    have isRise : residue r = (y₂ - y₁)
        * (residue a.z * residue b.z * (residue a.z * residue b.z) * (residue a.z * residue b.z)) := by
      subst rise; clear run; push_residue; grind
    have differ (u v : Fin p) : v - u = 0 ↔ u = v := by grind
    have vertical : h = 0 ↔ x₁ = x₂ := by
      rw [← run, reduce_eq_zero, ← residue_reduce, run, isRun]
      simp only [product_eq_zero, differ]
      simp [finiteA, finiteB]
    have level : r = 0 ↔ y₁ = y₂ := by
      rw [← rise, reduce_eq_zero, ← residue_reduce, rise, isRise]
      simp only [product_eq_zero, differ]
      simp [finiteA, finiteB]
    simp only [vertical, level, ne_eq, ite_not]
    clear run rise vertical level
    split
    next => split; exact doubled; rfl
    next apart =>
      have slope : y₂ - y₁ = (y₂ - y₁) * inverse (x₂ - x₁) * (x₂ - x₁) := by
        rw [Fin.mul_assoc, Fin.mul_comm (inverse _), mul_inverse fermat_p (mt (differ ..).mp apart), Fin.mul_one]
      generalize (y₂ - y₁) * inverse (x₂ - x₁) = l at slope
      rw [slope] at isRise
      clear slope doubled
      refine ⟨?_, ?_, ?_⟩ <;> push_residue
      · simp only [ne_eq, product_eq_zero, differ]; simp [apart, finiteA, finiteB]
      · grobner
      · grobner

private theorem Jacobian.Is.times (is : a.Is P) (known count : Nat) :
    (a.times (a.doubles known) count).Is (P.times count) := by
  induction count using Nat.strongRecOn generalizing a P known with
  | _ count ih =>
    unfold Jacobian.times Point.times
    split
    · rfl
    · have even := ih (count / 2) (by omega) is.double (known - 1)
      cases known <;> simp only [Jacobian.doubles, List.tail] <;> split
      all_goals first | exact even | exact is.add even

@[csimp] theorem combine_eq_jacobian : @combine = @combineInJacobian := by
  funext a b point
  exact (((of_is generator).times 256 a).add ((of_is point).times 0 b)).point.symm

end Bitcoin.Curve
