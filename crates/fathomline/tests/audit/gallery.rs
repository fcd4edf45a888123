use std::fs;
use std::path::Path;

use crate::rewrite::rewritten;
use crate::{Place, ROOT, audit, each, edited, example, shared};

/// A holed contract and its mended twin, with the kind of the hole and the claims that it takes to see it.
struct Pair {
    name: String,
    kind: String,
    twins: [String; 2],
    claims: String,
}

/// Those that a folder's README lists.
fn pairs(folder: &Path) -> Vec<Pair> {
    let readme = fs::read_to_string(folder.join("README.md")).unwrap();
    let rows = readme.lines().map(|line| line.split('|').map(str::trim).collect::<Vec<_>>());
    let pair = |row: Vec<&str>| {
        let read = |name: &str| fs::read_to_string(folder.join(row.get(1)?).join(name)).ok();
        let (twins, claims) = ([read("holed.sil")?, read("sound.sil")?], read("claims.toml").unwrap_or_default());
        Some(Pair { name: row[1].to_owned(), kind: row[2].to_owned(), twins, claims })
    };
    rows.filter_map(pair).collect()
}

/// The pairs that the audit decides, and those that it does not.
fn gallery() -> (Vec<Pair>, Vec<Pair>) {
    let folder = Path::new(ROOT).join("examples/gallery");
    let pairs = pairs(&folder);
    assert_eq!(pairs.len(), fs::read_dir(&folder).unwrap().count() - 1);
    pairs.into_iter().partition(|pair| pair.kind != "undecided")
}

/// What is wrong with the verdicts on a pair, and with the replays of its finding.
fn fault(Pair { name, kind, twins: [holed, sound], claims }: &Pair) -> Option<String> {
    let place = Place::with(holed, claims).and("sound.sil", sound);
    let (found, clean) = (place.audit(), audit(sound, claims));
    if [found.status, clean.status] != [1, 0]
        || !kind.split(" or ").any(|kind| found.each("findings", "kind").contains(&kind))
    {
        return Some(format!("{name}: {:?}, then {} with {:?}", found.findings(), clean.status, clean.findings()));
    }
    let saved = found.each("findings", "replay")[0];
    let replays =
        [place.run(&["replay", saved]).status, place.run(&["replay", saved, "--contract", "sound.sil"]).status];
    (replays != [1, 0]).then(|| format!("{name}: the replays exit {replays:?}"))
}

/// Rewritten, so that no verdict can turn on a name, an order or a literal. Claims need the names as they are.
fn faults_in_the_gallery(is_chosen: fn(usize) -> bool) -> Vec<String> {
    let rewrite = |pair: Pair| match pair.claims.is_empty() {
        true => Pair { twins: pair.twins.map(|source| rewritten(&source)), ..pair },
        false => pair,
    };
    let chosen = gallery().0.into_iter().enumerate().filter(|(at, _)| is_chosen(*at));
    let pairs: Vec<Pair> = chosen.map(|(_, pair)| rewrite(pair)).collect();
    each(&pairs, fault).into_iter().flatten().collect()
}

#[test]
fn every_fifth_pair_of_the_gallery_is_told_apart() {
    assert_eq!(faults_in_the_gallery(|at| at % 5 == 0), [] as [String; 0]);
}

#[test]
#[ignore = "it takes minutes, so `make test-slow` runs it"]
fn the_other_pairs_of_the_gallery_are_told_apart() {
    assert_eq!(faults_in_the_gallery(|at| at % 5 != 0), [] as [String; 0]);
}

#[test]
fn a_pair_that_is_not_decided_is_never_judged_wrongly() {
    for Pair { name, twins, .. } in gallery().1 {
        let [holed, sound] =
            twins.map(|source| Place::with(&source, "").run(&["audit", "c.sil", "--time", "10"]).status);
        assert!([1, 3].contains(&holed) && [0, 3].contains(&sound), "{name}: {holed}, {sound}");
    }
}

#[test]
fn each_hole_in_the_shared_pairs_is_found_and_each_mended_twin_is_clean() {
    let Some(folder) = shared("covenants") else { return };
    let pairs = pairs(&folder);
    assert_eq!((pairs.len(), pairs.iter().filter_map(fault).collect::<Vec<_>>()), (6, Vec::new()));
}

#[test]
fn the_search_goes_on_after_a_finding() {
    let two = edited(&example("gallery/fuel-card/holed.sil"), "require(checkSig(s, fleet));", "");
    assert_eq!(audit(&two, "").findings(), [("theft", "cancel"), ("limit-reset", "rotateKey")]);
}

#[test]
fn a_seed_gives_the_same_report_on_any_number_of_threads() {
    let place = Place::with(&example("gallery/gift-card/holed.sil"), "");
    let [one, two] = ["1", "2"].map(|jobs| place.run(&["audit", "c.sil", "--seed", "7", "--jobs", jobs]).json);
    for field in ["findings", "notes", "checks", "self_check", "cases"] {
        assert_eq!(one[field], two[field], "{field}");
    }
}

#[test]
fn a_boundary_is_the_contracts_own_number() {
    let ended = audit(&example("gallery/fuel-card/sound.sil"), "");
    let check = ended.list("checks").iter().find(|check| check["says"] == "require(tally + price <= BUDGET);").unwrap();
    assert_eq!([&check["accepted"], &check["refused"]], [400_000_000, 400_000_001]);
}

#[test]
fn an_entrypoint_that_nothing_satisfies_makes_the_run_incomplete() {
    let stuck = edited(&example("gallery/fuel-card/sound.sil"), "price >= 50_000_000", "price < 0 && price > 0");
    let ended = audit(&stuck, "");
    let line = stuck.lines().position(|line| line.contains("price < 0")).unwrap() + 1;
    assert_eq!((ended.status, &ended.json["entrypoints"][0]["blocked_by"]), (3, &format!("fillUp:{line}").into()));
}

#[test]
fn a_time_limit_that_cuts_the_audit_is_never_clean() {
    let ended = Place::with(&example("grant/grant.sil"), "").run(&["audit", "c.sil", "--time", "0.2"]);
    assert_eq!(ended.status, 3);
    assert!(ended.json["incomplete"].to_string().contains("time limit"));
}

#[test]
fn a_value_that_doubles_at_every_line_does_not_exhaust_the_audit() {
    for (kind, first, twice, last) in [
        ("byte[]", "byte[](0x0102)", "@ + @", "@.length > x"),
        ("byte[32]", "sha256(byte[](x as byte[8]))", "sha256(byte[](@ + @))", "@ != sha256(byte[](0x01))"),
        ("bool", "x > 1", "@ && @", "@"),
    ] {
        let lines: String =
            (1..=60).map(|n| format!("{kind} a{n} = {};", twice.replace('@', &format!("a{}", n - 1)))).collect();
        let body = format!("{kind} a0 = {first}; {lines} require({});", last.replace('@', "a60"));
        let ended = audit(&format!("pragma silverscript ^0.1.0; contract C() {{ entry e(int x) {{ {body} }} }}"), "");
        assert!([1, 3].contains(&ended.status), "{kind}: {}", ended.errors);
    }
}

#[test]
fn the_self_check_fires_where_no_single_check_guards_the_funds() {
    let both = "pragma silverscript ^0.1.0; contract C(pubkey a, pubkey b) { entry e(pubkey k, sig s, pubkey l, sig t) {
        require(k == a || k == b); require(l == a || l == b); require(k != l); require(checkSig(s, k)); require(checkSig(t, l)); } }";
    assert_eq!(audit(both, "").status, 0);
}

#[test]
fn a_fee_that_can_be_drained_does_not_hide_a_theft() {
    let owned = "pragma silverscript ^0.1.0; contract C(pubkey first) { pubkey owner = first;
        entry transfer(pubkey next, sig s) { require(checkSig(s, next)); require(tx.inputs.length == 1);
            require(tx.outputs[0].value >= tx.inputs[0].value - 1000000); validateOutputState(0, State { owner: next }); }
        entry take(sig s) { require(checkSig(s, owner)); } }";
    assert_eq!(audit(owned, "").findings(), [("theft", "transfer")]);
}
