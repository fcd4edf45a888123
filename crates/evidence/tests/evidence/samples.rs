//! Reports that fill every field, so that each branch of each form is drawn.

use fathomline_evidence::*;
use serde_json::json;

pub fn finding(text: &str) -> Finding {
    let coin =
        Coin { label: text.into(), amount: text.into(), details: vec![text.into()], unchanged: vec![text.into()] };
    Finding {
        kind: "escape".into(),
        title: text.into(),
        severity: Some(text.into()),
        replay: "findings/escape.json".into(),
        replay_arguments: vec!["--subject".into(), text.into()],
        group: text.into(),
        place: Some(Place { file: text.into(), line: 1, text: text.into() }),
        details: vec![text.into()],
        transactions: vec![Drawing { caption: text.into(), inputs: vec![coin.clone()], outputs: vec![coin] }],
        demonstration: json!({ "case": text }),
        ..Finding::default()
    }
}

/// A report with this text wherever text can stand.
pub fn report(text: &str) -> Report {
    let text = || text.to_owned();
    let facts = vec![Fact { name: text(), value: text() }];
    let boundary = Some(Boundary { accepted: 5, refused: 4, quantity: text(), unit: text() });
    let cases = vec![Case { changed: text(), accepted: false, refused_by: Some(text()) }];
    let check = |grade| Check {
        id: text(),
        group: text(),
        says: text(),
        line: Some(1),
        file: Some(text()),
        grade,
        redundant: grade == Grade::Masked,
        boundary: boundary.clone(),
        masked_by: vec![text()],
        remark: Some(text()),
        cases: cases.clone(),
    };
    let node = NodeView { mined: true, relayed: false, facts: facts.clone(), obstacles: vec![text()] };
    let entrypoints = vec![Entrypoint { name: text(), baseline: false, blocked_by: Some(text()), node: Some(node) }];
    let mutant = |caught| Mutant {
        check: text(),
        change: text(),
        caught,
        isolated_case_accepted: Some(caught),
        oracles: vec![text()],
        cases: Some(7),
        seconds: Some(0.5),
        remark: Some(text()),
    };
    let property = |status| Property { kind: text(), entrypoint: text(), says: text(), status, remark: Some(text()) };
    let power = Power {
        party: text(),
        says: text(),
        status: Status::Proved,
        asset: text(),
        entrypoint: Some(text()),
        at_once: text(),
        per_period: Some(text()),
        in_all: Some(text()),
        from: Some(text()),
        to: Some(text()),
        question: Some(text()),
        example: vec![finding(&text()).transactions.remove(0); 30],
    };
    Report {
        subject: Subject {
            name: text(),
            fingerprint: text(),
            engine: text(),
            facts: facts.clone(),
            sources: vec![Source { file: text(), text: text() }],
        },
        verdict: text(),
        findings: vec![finding(&text()), Finding { accepted: Some(text()), ..finding(&text()) }],
        notes: vec![Note { kind: text(), title: text(), place: finding(&text()).place }],
        entrypoints: entrypoints.clone(),
        checks: Grade::ALL.map(check).into(),
        claims: vec![Claim {
            says: text(),
            entrypoint: text(),
            expression: Some(text()),
            boundary: boundary.clone(),
            enforced_by: vec![text()],
            remark: Some(text()),
            cases: cases.clone(),
            ..Claim::default()
        }],
        properties: Status::ALL.map(property).into(),
        powers: vec![power.clone(), Power { asset: "KAS".into(), ..power }],
        assumptions: vec![text()],
        invariants: vec![text()],
        system: Some(System {
            contracts: vec![text()],
            links: vec![Link { from: text(), to: text(), says: text(), inferred: true }],
            genesis: vec![text()],
        }),
        other_findings: vec![text()],
        oracles: vec![Oracle { kind: text(), looks_for: text(), ..Oracle::default() }],
        self_check: Some([true, false].map(mutant).into_iter().collect()),
        shapes: vec![Shape {
            name: text(),
            parameters: facts,
            entrypoints,
            checks: vec![check(Grade::Boundary)],
            ..Shape::default()
        }],
        campaign: Some(Campaign {
            reference: text(),
            targets: vec![TargetTally { target: text(), ..TargetTally::default() }],
            reach: vec![Reach { seconds: 0.0, rules: 1 }, Reach { seconds: 0.2, rules: 3 }],
            rules: 4,
        }),
        incomplete: vec![text()],
        untested: vec![text()],
        command: text(),
        ..Report::default()
    }
}
