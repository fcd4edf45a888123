use crate::{Ended, audit, edited, example};

const BUDGET_CHECK: &str = "require(tally + price <= BUDGET);";

fn card() -> String {
    example("gallery/fuel-card/sound.sil")
}

fn claim(contract: &str, form: &str, expression: &str) -> Ended {
    audit(contract, &format!("[[claims]]\nsays = 'So it is'\nentrypoint = 'fillUp'\n{form} = '{expression}'"))
}

#[test]
fn a_true_claim_is_measured_and_names_its_check() {
    let ended = claim(&card(), "must", "after.tally <= BUDGET");
    let tested = &ended.json["claims"][0];
    let check = ended.list("checks").iter().find(|check| check["says"] == BUDGET_CHECK).unwrap();
    assert_eq!((ended.status, &tested["enforced_by"][0]), (0, &check["id"]));
    assert_eq!([&tested["accepted"], &tested["refused"]], [400_000_000, 400_000_001]);
    assert!(ended.each("notes", "kind").contains(&"unclaimed-checks"));
}

#[test]
fn a_rule_one_unit_off_is_seen_on_either_side() {
    let loose = edited(&card(), BUDGET_CHECK, "require(tally + price <= BUDGET + 1);");
    let tight = edited(&card(), BUDGET_CHECK, "require(tally + price < BUDGET);");
    assert_eq!(claim(&loose, "must", "after.tally <= BUDGET").findings(), [("violated-claim", "fillUp")]);
    let short = claim(&tight, "must", "after.tally <= BUDGET");
    assert!(short.status == 0 && short.each("notes", "kind").contains(&"tighter-than-claimed"));
    assert_eq!(claim(&tight, "allows", "tally + price <= BUDGET").findings(), [("over-refusal", "fillUp")]);
    assert_eq!(claim(&card(), "allows", "tally + price <= BUDGET").each("claims", "grade"), ["boundary"]);
}

#[test]
fn a_loose_claim_that_holds_is_no_finding() {
    assert_eq!(claim(&card(), "must", "price >= 0").each("claims", "grade"), ["flip"]);
}

#[test]
fn one_refused_value_within_an_allowed_range_is_found() {
    let gapped = edited(&card(), BUDGET_CHECK, &format!("{BUDGET_CHECK} require(price != 123_456_789);"));
    let ended = claim(&gapped, "allows", "price >= 50_000_000");
    assert_eq!(ended.findings(), [("over-refusal", "fillUp")]);
    assert!(ended.json["findings"][0]["details"].to_string().contains("123,456,789"));
}

#[test]
fn a_violation_that_takes_many_calls_is_reached() {
    let capped = edited(&card(), BUDGET_CHECK, "require(price <= 50_000_000);");
    let ended = claim(&capped, "must", "after.tally <= BUDGET");
    assert_eq!(ended.findings(), [("violated-claim", "fillUp")]);
    assert_eq!(ended.json["findings"][0]["transactions"].as_array().unwrap().len(), 9);
}

#[test]
fn a_claim_that_fails_only_in_an_unreachable_state_is_proved() {
    let ended = claim(&card(), "must", "tally >= 0");
    assert_eq!((ended.status, ended.each("claims", "status")), (0, vec!["proved"]));
}

#[test]
fn words_alone_are_uncovered_and_counted() {
    let ended = audit(&card(), "[[claims]]\nsays = 'It is safe'\nentrypoint = 'cancel'");
    assert!(ended.json["verdict"].as_str().unwrap().contains("1 of 1 claim uncovered"));
}

#[test]
fn declared_authority_sees_a_tally_that_starts_afresh() {
    let config = "[[authority]]\nrole = 'driver'\nsum = 'BUDGET - tally'";
    assert_eq!(audit(&card(), config).status, 0);
    assert!(
        audit(&example("gallery/fuel-card/holed.sil"), config).findings().contains(&("authority-growth", "rotateKey"))
    );
}

#[test]
fn a_byte_that_is_replaced_at_any_place_of_an_array_is_followed() {
    let board = "pragma silverscript ^0.1.0; contract C(pubkey owner, byte[64] first) { byte[64] cells = first;
        entry fillUp(sig s, int at) { require(checkSig(s, owner)); require(at >= 1 && at < 64);
            byte[] marked = cells.slice(0, at) + byte[1](0x07) + cells.slice(at + 1, 64);
            validateOutputState(0, State { cells: byte[64](marked) }); } }";
    let status = |cell| claim(board, "must", &format!("after.cells[{cell}] == before.cells[{cell}]"));
    assert_eq!([status(0).each("claims", "status"), status(63).each("claims", "status")], [["proved"], ["violated"]]);
}
