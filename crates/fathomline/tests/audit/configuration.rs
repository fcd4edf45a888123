use std::fs;

use crate::{Place, audit, example};

const ALLOWANCE: &str = "pragma silverscript ^0.1.0;
contract Allowance(pubkey parent, pubkey child, int cap) {
    entry spend(sig s, int amount) {
        require(checkSig(s, child));
        require(tx.inputs.length == 1);
        require(amount <= cap);
        require(tx.outputs[0].scriptPubKey == tx.inputs[0].scriptPubKey);
        require(tx.outputs[0].value >= tx.inputs[0].value - amount - 1_000_000);
        require(tx.outputs[1].value == amount);
    }
    entry close(sig s) {
        require(checkSig(s, parent));
    }
}";

const DOOR: &str = "pragma silverscript ^0.1.0;
contract Door(pubkey owner, int prefixLen, int suffixLen, byte[32] passTemplate) {
    struct Pass { int level; }
    entry open(sig s) {
        require(checkSig(s, owner));
        Pass pass = readInputStateWithTemplate(1, prefixLen, suffixLen, passTemplate);
        require(pass.level >= 3);
    }
}";

fn pass(most: i32) -> String {
    format!(
        "pragma silverscript ^0.1.0;
contract Badge(pubkey bearer) {{
    int level = 1;
    entry show(sig s) {{ require(checkSig(s, bearer)); require(level <= {most}); }}
}}"
    )
}

fn cap(checks: &serde_json::Value) -> &serde_json::Value {
    &checks.as_array().unwrap().iter().find(|check| check["says"] == "require(amount <= cap);").unwrap()["accepted"]
}

#[test]
fn a_parameter_is_read_with_its_unit_however_the_file_is_saved() {
    for config in [
        "[parameters]\ncap = '3 kas'",
        "\u{feff}[parameters]\r\n\r\ncap = ' 3 KAS '\r\n",
        "parameters.cap = 300_000_000",
        "parameters.cap = '3.00 kas'",
    ] {
        assert_eq!(cap(&audit(&ALLOWANCE.replace('\n', "\r\n"), config).json["checks"]), 300_000_000, "{config}");
    }
}

#[test]
fn real_keys_are_swapped_and_equal_ones_stay_equal() {
    let [a, b] = ["1a", "2b"].map(|byte| byte.repeat(32));
    let real = |parent: &str, child: &str| {
        audit(ALLOWANCE, &format!("[parameters]\ncap = 100_000_000\nparent = '{parent}'\nchild = '{child}'"))
    };
    let (apart, same, shouted) = (real(&a, &b), real(&a, &a), real(&format!("0X{}", a.to_uppercase()), &b));
    let key = |ended: &crate::Ended, name| ended.fact(name).unwrap().split(" (").next().unwrap().to_owned();
    assert_eq!((apart.status, same.status), (0, 0));
    assert!(key(&apart, "parent") != key(&apart, "child") && key(&same, "parent") == key(&same, "child"));
    assert!(apart.fact("child").unwrap().contains(&b) && !apart.json["verdict"].to_string().contains("chose"));
    assert!(apart.fact("address").unwrap().starts_with("kaspa:p"));
    assert!(apart.fact("address") == shouted.fact("address") && apart.fact("address") != same.fact("address"));
}

#[test]
fn no_address_is_given_for_the_audits_own_keys() {
    let ended = audit(ALLOWANCE, "");
    assert!(
        ended.fact("address").is_none()
            && ended.json["verdict"].to_string().contains("3 parameters that the tool chose")
    );
}

#[test]
fn a_blocked_shape_is_incomplete_unless_declared_and_is_still_measured() {
    let shape = "[shapes.dust]\nparameters = { cap = 5 }\n";
    assert_eq!(audit(ALLOWANCE, shape).status, 3);
    let ended = audit(ALLOWANCE, &format!("{shape}blocked = true"));
    assert_eq!((ended.status, cap(&ended.json["shapes"][0]["checks"])), (0, &5.into()));
    assert!(ended.json["shapes"][0]["entrypoints"][0]["blocked_by"].to_string().contains("storage mass"));
}

#[test]
fn an_accepted_finding_is_shown_passes_and_goes_stale() {
    let config = "[[accepted]]\nkind = 'limit-reset'\nentrypoint = 'rotateKey'\nreason = 'A new driver starts afresh'";
    let [holed, sound] =
        ["holed", "sound"].map(|twin| audit(&example(&format!("gallery/fuel-card/{twin}.sil")), config));
    assert_eq!((holed.status, holed.each("findings", "accepted")), (0, vec!["A new driver starts afresh"]));
    assert!(
        sound.each("notes", "kind").contains(&"stale-acceptance")
            && !holed.each("notes", "kind").contains(&"stale-acceptance")
    );
}

#[test]
fn a_siblings_real_script_runs_in_place_of_its_stand_in() {
    let with =
        |most| Place::with(DOOR, "[siblings]\nPass = { source = 'pass.sil' }").and("pass.sil", &pass(most)).audit();
    let (stand_in, real) = (audit(DOOR, ""), with(9));
    assert!(
        stand_in.json["untested"].to_string().contains("stand-ins")
            && !real.json["untested"].to_string().contains("stand-ins")
    );
    assert_eq!(
        [stand_in, real, with(2)].map(|ended| ended.json["entrypoints"][0]["baseline"].clone()),
        [true, true, false]
    );
}

#[test]
fn a_mistake_is_shown_in_its_place_with_a_suggestion() {
    let claim = |rest: &str| format!("[[claims]]\nsays = 'x'\n{rest}");
    for (config, place, advice) in [
        ("[paramters]".to_owned(), "c.toml:1:2", "did you mean `parameters`"),
        ("[parameters]\ncapp = 1".to_owned(), "c.toml:2:1", "did you mean `cap`"),
        ("[parameters]\nchild = '0xabcd'".to_owned(), "c.toml:2:9", "takes 32 bytes"),
        ("[roles]\nkid = 'chlid'".to_owned(), "c.toml:2:7", "did you mean `child`"),
        (claim("entrypoint = 'spned'"), "c.toml:3:14", "did you mean `spend`"),
        (claim("entrypoint = 'spend'\nmust = 'cap >= amuont'"), "c.toml:4:16", "did you mean `amount`"),
        (claim("entrypoint = 'spend'\nmust = 'amount <= child'"), "c.toml:4", "does not compile"),
        (claim("entrypoint = 'spend'\nmust = 'amount <='"), "c.toml:4", "not a SilverScript expression"),
        ("[[accepted]]\nkind = 'thief'".to_owned(), "c.toml:2:8", "did you mean `theft`"),
        ("format = 2".to_owned(), "c.toml", "reads format 1"),
    ] {
        let ended = audit(ALLOWANCE, &config);
        assert!(ended.status == 2 && ended.errors.contains(place) && ended.errors.contains(advice), "{}", ended.errors);
    }
}

#[test]
fn what_init_writes_works_as_it_is_and_uncommented() {
    let place = Place::with(ALLOWANCE, "");
    assert_eq!(
        [place.run(&["init", "c.sil"]).status, place.audit().status, place.run(&["init", "c.sil"]).status],
        [0, 0, 2]
    );
    let written = fs::read_to_string(place.path("c.toml")).unwrap();
    let is_setting =
        |line: &&str| line.starts_with('[') || line.split_once(" = ").is_some_and(|(key, _)| !key.contains(' '));
    let live: Vec<&str> =
        written.lines().map(|line| line.strip_prefix("# ").filter(is_setting).unwrap_or(line)).collect();
    let ended = audit(ALLOWANCE, &live.join("\n"));
    assert_eq!((ended.status, ended.each("claims", "grade")), (0, vec!["boundary", "flip"]), "{}", ended.errors);
}
