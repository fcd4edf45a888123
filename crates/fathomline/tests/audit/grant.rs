use crate::{Place, audit, example};

/// `source` without the checks that carry these rule ids, from the text `from` on.
fn without(source: &str, rules: &[&str], from: &str) -> String {
    let (kept, rest) = source.split_at(source.find(from).unwrap());
    let rest: Vec<&str> =
        rest.lines().filter(|line| !rules.iter().any(|rule| line.ends_with(&format!("// {rule}")))).collect();
    format!("{kept}{}", rest.join("\n"))
}

/// The example's configuration up to the given heading.
fn config_before(heading: &str) -> String {
    example("grant/grant.toml").split(heading).next().unwrap().to_owned()
}

#[test]
fn the_grant_is_clean_and_its_claims_are_proved() {
    let config = example("grant/grant.toml");
    // `make bench-audit` runs the other shapes too.
    let quick = config.lines().filter(|line| !line.starts_with("depth-16") && !line.starts_with("65536-payees"));
    let ended = audit(&example("grant/grant.sil"), &quick.collect::<Vec<_>>().join("\n"));
    assert_eq!(ended.status, 0, "{:?} {}", ended.findings(), ended.json["incomplete"]);
    assert!(config.lines().count() < 300);

    let (checks, claims) = (ended.each("checks", "grade"), ended.each("claims", "grade"));
    let open: Vec<&str> = ended.each("claims", "status").into_iter().filter(|status| *status != "proved").collect();
    assert_eq!((claims.len(), open), (50, vec!["violated"]));
    assert!(!checks.contains(&"uncovered"));
    assert!(claims.iter().filter(|&&grade| grade == "boundary").count() >= 18);
    let mutants = ended.json["self_check"]["mutants"].as_array().unwrap();
    assert!(ended.each("checks", "id").iter().all(|id| mutants.iter().any(|mutant| mutant["check"] == *id)));
    assert_eq!(ended.findings(), [("violated-claim", "spend")], "the one known limit");

    let cap =
        ended.list("claims").iter().find(|claim| claim["says"] == "No payment exceeds the per-spend cap").unwrap();
    assert_eq!([&cap["accepted"], &cap["refused"]], [200_000_000, 200_000_001]);
    let tiny = ended.list("shapes").iter().find(|shape| shape["name"] == "one-sompi").unwrap();
    assert!(tiny["entrypoints"][0]["blocked_by"].as_str().unwrap().contains("storage mass"));
    let free = tiny["checks"].as_array().unwrap().iter().find(|check| check["says"] == "require(amount <= free);");
    assert_eq!(free.map(|check| [&check["accepted"], &check["refused"]]).unwrap(), [1, 2]);
}

#[test]
#[ignore = "it takes minutes, so `make test-slow` runs it"]
fn v1_and_v3_are_found_unaided() {
    let place = Place::with(&without(&example("grant/grant.sil"), &["S9", "R3"], ""), "");
    let ended = place.run(&["audit", "c.sil", "--entry", "spend", "--entry", "revoke"]);
    assert_eq!(ended.findings(), [("escape", "revoke"), ("limit-reset", "spend")]);
}

#[test]
#[ignore = "it takes minutes, so `make test-slow` runs it"]
fn v2_breaks_a_claim_v5_is_an_escape_and_v6_is_found_from_declared_authority() {
    let claim = "[[claims]]\nsays = 'It expires'\nentrypoint = 'spend'\nmust = 'claimedDaa < expiresAt'";
    let source = without(&example("grant/grant.sil"), &["S10", "A6"], "");
    let source = without(&source, &["T3", "T4", "T5", "H2"], "entry settle");
    let ended = audit(&source, &(config_before("[shapes]") + claim));
    for finding in [("violated-claim", "spend"), ("escape", "settle"), ("authority-growth", "reabsorb")] {
        assert!(ended.findings().contains(&finding), "{:?}", ended.findings());
    }
}

#[test]
#[ignore = "it takes minutes, so `make test-slow` runs it"]
fn v4_the_template_id_of_another_build_blocks_settlement() {
    let (source, key) = (example("grant/grant.sil"), format!("0x{}", "11".repeat(32)));
    let same_keys = Place::with(&source, &format!("[parameters]\nprincipalKey = '{key}'\nrevocationKey = '{key}'"));
    let other_build = same_keys.run(&["audit", "c.sil", "--time", "0.1"]);
    let pinned = format!("[parameters]\ninitTemplateId = '{}'", other_build.fact("template hash").unwrap());
    let ended = Place::with(&source, &pinned).run(&["audit", "c.sil", "--entry", "reabsorb", "--entry", "settle"]);
    assert_eq!((ended.status, ended.findings()), (1, vec![("pinned-value", "reabsorb")]));
    assert!(ended.each("findings", "title")[0].contains("`settle`"));
}
