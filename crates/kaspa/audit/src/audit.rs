//! One audit from start to end: the usual parameters, then the other values of flags and ranges, then each shape.

use std::sync::Arc;

use fathomline_contract::{Contract, Result, encode_number};
use fathomline_evidence::form::words::grouped;
use fathomline_evidence::{Note, Report, Run, Shape, Status};
use fathomline_ledger::Keys;

use crate::config::Config;
use crate::examine::{Depth, Examination, Task};
use crate::report;
use crate::system::{Layers, Sources, System};

/// How many flags are tried with their other value.
const MOST_SWITCHES: usize = 4;

/// The other deployments that a verdict must cover, each with its description.
fn variants(system: &System<'_>, changing: &[(usize, String)]) -> Vec<(String, Layers<'static>)> {
    let name = |member: usize, parameter: usize| {
        system.qualified(member, &system.members[member].parameters[parameter].slot.name)
    };
    let layers = |member, parameter, value| Layers { shape: None, forced: vec![(member, parameter, value)] };
    let flags = system.switches(changing).into_iter().take(MOST_SWITCHES).map(|(member, parameter)| {
        let other = system.members[member].parameters[parameter].value == [0];
        (format!("with `{}` {other}", name(member, parameter)), layers(member, parameter, vec![other.into()]))
    });
    let ends = system
        .ranged
        .iter()
        .flat_map(|ranged| [ranged.range.0, ranged.range.1].map(|end| (ranged.member, ranged.parameter, end)));
    let ends = ends
        .filter(|(member, parameter, end)| system.members[*member].parameters[*parameter].value != encode_number(*end));
    flags
        .chain(ends.map(|(member, parameter, end)| {
            (
                format!("with `{}` at {}", name(member, parameter), grouped(end)),
                layers(member, parameter, encode_number(end)),
            )
        }))
        .collect()
}

pub fn audit(
    sources: &Sources,
    contracts: &[Contract<'_>],
    config: &Config,
    entries: &[String],
    run: &Run,
) -> Result<Report> {
    let keys = Arc::new(Keys::new(run.seed));
    let draft = |layers: &Layers<'_>| System::draft(sources, contracts, config, layers, &keys);
    let mut system = draft(&Layers::default())?;
    let mut shapes: Vec<_> = config.file.shapes.iter().collect();
    shapes.sort_by_key(|(name, _)| name.span().start);
    let shapes = shapes.into_iter().map(|(name, shape)| {
        Ok((name.get_ref(), shape, draft(&Layers { shape: Some(&shape.parameters), forced: Vec::new() })?))
    });
    let shapes = shapes.collect::<Result<Vec<_>>>()?;

    let solver = crate::solver(run)?;
    let task = Task { config, solver: &solver, run, entries, depth: Depth::Whole, setting: None, known: &[] };
    system.found(&solver)?;
    let mut examination = Examination::of(&system, &task)?;
    let mut report = report::of(sources, &system, config, &examination, &solver)?;
    let mut found = std::mem::take(&mut examination.found);
    let mut used: Vec<usize> = found.iter().flat_map(|(attack, _)| attack.acceptances(&system, config)).collect();

    let mut also = |report: &mut Report, mut other: System<'_>, depth, setting: String, is_blocked: bool| {
        if run.out_of_time() {
            report.untested.insert(0, format!("The contracts {setting}: the run was cut short"));
            return Ok(None);
        }
        other.found(&solver)?;
        let mut examined =
            Examination::of(&other, &Task { depth, setting: Some(setting.clone()), known: &found, ..task })?;
        // In a shape that is declared blocked, an entrypoint that no history reaches is no surprise.
        examined.unreached.retain(|_| !(is_blocked && depth == Depth::Shape));
        report::fold_in(report, &other, &examined, &setting, is_blocked);
        // That a blocked shape refuses what it should allow is the very thing that was declared.
        examined.found.retain(|(attack, _)| !(is_blocked && attack.kind.ends_refused()));
        used.extend(examined.found.iter().flat_map(|(attack, _)| attack.acceptances(&other, config)));
        found.append(&mut examined.found);
        Result::Ok(Some((report::parameters(&other), examined)))
    };
    for (setting, layers) in variants(&system, &examination.changing) {
        also(&mut report, draft(&layers)?, Depth::Variant, setting, true)?;
    }
    for (name, shape, other) in shapes {
        let Some((mut parameters, examined)) =
            also(&mut report, other, Depth::Shape, format!("in the shape `{name}`"), shape.blocked)?
        else {
            continue;
        };
        parameters.retain(|fact| shape.parameters.keys().any(|key| fact.name.split('.').next() == Some(key.get_ref())));
        let (entrypoints, checks) = report::grades(&examined);
        let obstacles: Vec<String> = report::blocked(&entrypoints, &checks)
            .map(|obstacle| format!("in the shape `{name}`, {obstacle}"))
            .collect();
        match (shape.blocked, obstacles.is_empty()) {
            (false, _) if !run.out_of_time() => report.incomplete.extend(obstacles),
            (true, true) => report.notes.push(Note {
                kind: "stale-acceptance".into(),
                title: format!("the shape `{name}` is declared blocked, and works"),
                place: None,
            }),
            _ => {}
        }
        report.shapes.push(Shape {
            name: name.clone(),
            parameters,
            expected_blocked: shape.blocked,
            entrypoints,
            checks,
        });
    }

    if run.out_of_time() {
        report.incomplete =
            vec!["the time limit or an interrupt cut the audit short, so every search may have stopped early".into()];
        let open = report.properties.iter_mut().filter(|property| property.status == Status::Bounded);
        open.for_each(|property| {
            (property.status, property.remark) = (Status::Undecided, Some("the run was cut short".into()))
        });
    } else if entries.is_empty() {
        let stale =
            config.file.accepted.iter().enumerate().filter(|(at, _)| !used.contains(at)).map(|(_, accepted)| {
                let title = format!(
                    "the accepted `{}` in `{}` was not found",
                    accepted.kind.get_ref().name(),
                    accepted.entrypoint
                );
                Note { kind: "stale-acceptance".into(), title, place: None }
            });
        report.notes.extend(stale);
    }
    report.findings = found.into_iter().map(|found| found.1).collect();
    (report.seed, report.seconds) = (run.seed, run.started.elapsed().as_secs_f64());
    report::conclude(&mut report, &system);
    Ok(report)
}
