//! A claim about what must hold of every accepted call.

use fathomline_evidence::{self as evidence, Grade, Note};

use super::probe::{Path, Probe, Verdict, Witness};
use super::{STEPS_EACH, Tested, reach};
use crate::oracle::Kind;
use crate::setup::Setup;
use crate::solve::Flow;
use crate::walk::{Aim, How, Start, Walk};

pub fn test(probe: &Probe<'_, '_>, tested: &mut Tested) {
    match probe.accepted(How::Break, Verdict::Mined) {
        Some(violation) => violate(probe, tested, violation),
        None => grade(probe, tested),
    }
}

fn violate(probe: &Probe<'_, '_>, tested: &mut Tested, anywhere: Witness) {
    let unreached = probe.case(&anywhere);
    let reached = Some(anywhere).filter(Witness::is_from_genesis).or_else(|| reach::violation(probe));
    if let Some(witness) = reached {
        return probe.convict(tested, Kind::ViolatedClaim, witness, "accepts a call that breaks it");
    }
    let title = format!(
        "the claim \"{}\" fails in a state that was not shown reachable ({})",
        tested.report.says, unreached.changed
    );
    tested.note = Some(Note { kind: "unreached-state".to_owned(), title, place: None });
    tested.report.remark = Some("no check enforces it: it rests on which states can arise".to_owned());
    tested.report.cases.push(unreached);
}

fn grade(probe: &Probe<'_, '_>, tested: &mut Tested) {
    let (program, report) = (probe.call.deployment.subject(), &mut tested.report);
    let mut first = None;
    let mut enforcing = Vec::new();
    for (check, path) in &probe.calls.refused {
        let known = enforcing.last() == Some(check) || check.is_none() && first.is_some();
        let Some(witness) = (!known).then(|| probe.witness(path, How::Break, Verdict::Refused)).flatten() else {
            continue;
        };
        report.enforced_by.extend(check.map(|check| program.checks[check].id.clone()));
        enforcing.push(*check);
        first.get_or_insert(witness);
    }
    let Some(refused) = first.or_else(|| refused_by_several(probe)) else {
        report.remark = Some("the search found no call that breaks it, accepted or refused".to_owned());
        return;
    };
    report.grade = Grade::Flip;
    report.cases = vec![
        evidence::Case { changed: "nothing: the baseline itself".to_owned(), accepted: true, refused_by: None },
        probe.case(&refused),
    ];
    let paths = probe.calls.refused.iter().filter(|(check, _)| enforcing.contains(check));
    let mut misses =
        paths.filter_map(|(_, path)| probe.witness(path, How::BreakByOne, Verdict::Refused)).take(4).peekable();
    let edge = misses.peek().and_then(|miss| miss.steered);
    for miss in misses {
        let Some((op, moved)) = miss.steered else { continue };
        let pair = [moved, moved.opposite()].into_iter().find_map(|side| {
            let accepted = probe.accepted(Probe::against(&miss, op, side, 0)?, Verdict::Passed)?;
            Some((probe.boundary(&accepted, &miss, op, side)?, accepted))
        });
        if let Some((boundary, accepted)) = pair {
            (report.grade, report.boundary, report.cases) =
                (Grade::Boundary, Some(boundary), vec![probe.case(&accepted), probe.case(&miss)]);
            break;
        }
    }
    if edge.is_some() {
        one_unit_short(probe, tested);
    }
}

/// A call that breaks the claim where no single check is all that stands in its way.
fn refused_by_several(probe: &Probe<'_, '_>) -> Option<Witness> {
    let (setup, effort) =
        (Setup { start: Start::Any, ..probe.call.setup.clone() }, probe.calls.context.effort(STEPS_EACH));
    let walk = Walk::honest(&probe.call.deployment).aimed(Aim::default().tolerate(usize::MAX, 0));
    let found = walk.spend_against(probe.formula, &setup.members(), setup.focus, &effort, &mut |walk| {
        probe
            .witness(&Path { setup: setup.clone(), walk }, How::Break, Verdict::Refused)
            .map_or(Flow::Continue(()), Flow::Break)
    });
    found.break_value()
}

/// A bound that the contract keeps one unit inside the claim's. A bound of zero only says which sign is meant.
fn one_unit_short(probe: &Probe<'_, '_>, tested: &mut Tested) -> Option<()> {
    let bounds = probe.formula.program.checks[0].sides.iter().filter(|(_, sides)| sides.iter().all(|side| side != "0"));
    let edge = |op, spare| How::Tight { op, fixed: None, spare };
    let short = bounds.map(|(op, _)| *op).filter(|&op| {
        probe.accepted(edge(op, 0), Verdict::Passed).is_none() && probe.accepted(edge(op, 1), Verdict::Passed).is_some()
    });
    let refused = { short }.find_map(|op| probe.refused(edge(op, 0)))?;
    probe.convict(tested, Kind::OverRefusal, refused, "stops one unit short of the claim's bound, which is refused");
    Some(())
}
