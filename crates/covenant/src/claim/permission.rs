//! A claim about what must be allowed: some such call is accepted, at each of its bounds and at the values between.

use fathomline_evidence::Grade;

use super::Tested;
use super::probe::{Probe, Verdict, Witness};
use crate::oracle::Kind;
use crate::solve::{Condition, Relation, Stop};
use crate::walk::{How, Side, Walk};

pub fn test(probe: &Probe<'_, '_>, tested: &mut Tested) {
    let Some(allowed) =
        probe.accepted(How::Hold, Verdict::Mined).or_else(|| probe.accepted(How::Hold, Verdict::Passed))
    else {
        match probe.refused(How::Hold) {
            Some(refused) => probe.convict(
                tested,
                Kind::OverRefusal,
                refused,
                "accepts no such call that the search found; one is refused",
            ),
            None => tested.report.remark = Some("the search found no such call, accepted or refused".to_owned()),
        }
        return;
    };
    (tested.report.grade, tested.report.cases) = (Grade::Flip, vec![probe.case(&allowed)]);
    tested.report.cases.extend(probe.refused(How::Break).map(|refused| probe.case(&refused)));
    tested.report.remark =
        allowed.ruling.node.as_ref().map(|rule| format!("the script allows it, but {rule} does not"));
    for &(op, _) in &probe.formula.program.checks[0].sides {
        let edge = How::Tight { op, fixed: None, spare: 0 };
        let Some(accepted) = probe.accepted(edge, Verdict::Passed) else {
            match probe.refused(edge) {
                Some(refused) => {
                    return probe.convict(
                        tested,
                        Kind::OverRefusal,
                        refused,
                        "does not reach the claim's bound, which is refused",
                    );
                }
                None => continue,
            }
        };
        let Some((_, side)) = accepted.steered else { continue };
        if let Some(refused) = gap(probe, op, side) {
            return probe.convict(
                tested,
                Kind::OverRefusal,
                refused,
                "leaves a gap in what the claim allows; it is refused",
            );
        }
        if tested.report.boundary.is_none() {
            measure(probe, tested, &accepted, op, side);
        }
    }
}

/// Pairs a call at the bound with a refused one just past it.
fn measure(probe: &Probe<'_, '_>, tested: &mut Tested, accepted: &Witness, op: usize, side: Side) -> Option<()> {
    let operands = accepted.trace.operands(op)?;
    let past = |walk: &mut Walk<'_>, truth: &Condition| {
        let steered = walk.steer(truth, How::BreakByOne)?.filter(|steered| steered.0 == op).ok_or(Stop::Impossible)?;
        compare(walk, truth, op, side.opposite(), Relation::Equal, side.opposite().of(operands)).map(|()| Some(steered))
    };
    let (check, refused) = probe
        .calls
        .refused
        .iter()
        .find_map(|(check, path)| Some((check, probe.witness_with(path, Verdict::Refused, false, &past)?)))?;
    tested.report.boundary = Some(probe.boundary(accepted, &refused, op, side)?);
    (tested.report.grade, tested.report.cases) = (Grade::Boundary, vec![probe.case(accepted), probe.case(&refused)]);
    tested.report.enforced_by.extend(check.map(|check| probe.call.deployment.subject().checks[check].id.clone()));
    Some(())
}

/// Holds one side of the comparison at `op` in this relation to `value`.
fn compare(
    walk: &mut Walk<'_>,
    truth: &Condition,
    op: usize,
    side: Side,
    relation: Relation,
    value: i64,
) -> crate::solve::Solved {
    let comparison =
        truth.comparisons().into_iter().find(|comparison| comparison.op == Some(op)).ok_or(Stop::Impossible)?;
    walk.store.assume(&Condition::compare(side.of([comparison.left, comparison.right]), relation, value), true)
}

/// A refused call whose value no accepted call has, though accepted ones lie on both sides of it.
fn gap(probe: &Probe<'_, '_>, op: usize, side: Side) -> Option<Witness> {
    let mut tried = Vec::new();
    probe.calls.refused.iter().filter(|(check, _)| check.is_some()).find_map(|(check, path)| {
        let refused = (!tried.contains(check)).then(|| probe.witness(path, How::Hold, Verdict::Refused))??;
        tried.push(*check);
        let value = side.of(refused.trace.operands(op)?);
        let passes = |relation| {
            let steer = |walk: &mut Walk<'_>, truth: &Condition| {
                compare(walk, truth, op, side, relation, value)?;
                walk.steer(truth, How::Hold)
            };
            probe.calls.accepted.iter().any(|path| probe.witness_with(path, Verdict::Passed, true, &steer).is_some())
        };
        (!passes(Relation::Equal) && passes(Relation::Less) && passes(Relation::Greater))
            .then_some(Witness { steered: Some((op, side)), ..refused })
    })
}
