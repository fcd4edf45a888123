"""What Cargo installs and publishes."""

import subprocess

from conftest import ROOT


def test_the_covenant_feature_alone_needs_neither_cmake_nor_boost():
    command = (
        "cargo tree --locked -p fathomline --no-default-features --features covenant -e normal,build --prefix none"
    )
    crates = {line.split()[0] for line in subprocess.check_output(command.split(), cwd=ROOT, text=True).splitlines()}
    assert "kaspa-txscript" in crates
    assert not crates & {"libbitcoinkernel-sys", "cmake"}


def test_every_published_crate_has_what_a_registry_asks_for(packages):
    ours = [package for package in packages.values() if package["source"] is None and package["publish"] != []]
    assert "fathomline" in [package["name"] for package in ours]
    for package in ours:
        for field in ["description", "license", "readme", "keywords", "categories", "rust_version"]:
            assert package[field], f"{package['name']} has no {field}"
        for needed in [it for it in package["dependencies"] if "path" in it and it["kind"] != "dev"]:
            assert needed["req"] != "*" and packages[needed["name"]] in ours, (package["name"], needed["name"])
