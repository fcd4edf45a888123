# Everything builds in the release profile: a second one would compile Bitcoin Core and Kaspa again.

TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
BUILD := $(TARGET)/release
VENV := $(TARGET)/venv
FATHOMLINE := $(BUILD)/fathomline
JS_ADAPTER := examples/adapters/bitcore-lib
CARGO_FLAGS := --release --locked

.NOTPARALLEL:
.PHONY: build setup solver run test test-slow test-node test-reports lint bench dist proofs

build: setup
	cargo build $(CARGO_FLAGS)

setup:
	@scripts/need compiler cmake boost

# Only an audit needs it, so building does not install it.
solver:
	@scripts/need z3

run: build solver
	$(FATHOMLINE) audit examples/allowance/allowance.sil --config examples/allowance/claims.toml --out fathomline-out/allowance
	$(FATHOMLINE) fuzz --time 10 --out fathomline-out/model

# The tests load the model's shared library, which `cargo test` alone does not build.
test: setup solver $(VENV)/installed $(JS_ADAPTER)/node_modules
	@scripts/need cvc5
	cargo build $(CARGO_FLAGS) --all-targets
	PATH="$(VENV)/bin:$$PATH" cargo test $(CARGO_FLAGS) --no-fail-fast

# The audits for which .ci/run has no time: most of the gallery, and the holes of the grant.
test-slow: setup solver
	cargo test $(CARGO_FLAGS) --test audit -- --ignored

# The tests that drive a real bitcoind. Building it takes too long for .ci/run.
test-node: setup
	scripts/build-bitcoind $(TARGET)/bitcoind
	BITCOIND=$(TARGET)/bitcoind/bin/bitcoind cargo test $(CARGO_FLAGS) --test fuzz -- --ignored bitcoind

# Reports in a browser and in other people's parsers, the package, and the commands that the docs show.
test-reports: build solver $(VENV)/installed
	@scripts/need chromium
	PATH="$(BUILD):$(VENV)/bin:$$PATH" pytest

lint: setup $(VENV)/installed
	cargo fmt --check
	rustfmt --edition 2024 --check fuzz/fuzz_targets/*.rs
	cargo fmt --check --manifest-path benches/byte-level/Cargo.toml
	cargo clippy $(CARGO_FLAGS) --all-targets -- -D warnings
	@# With --workspace the dependencies keep their features, and so are not checked again.
	cargo clippy $(CARGO_FLAGS) --workspace --all-targets --no-default-features --features fathomline/covenant -- -D warnings
	cargo clippy $(CARGO_FLAGS) --workspace --all-targets --no-default-features --features fathomline/bitcoin -- -D warnings
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	git ls-files '*.py' | grep -Ev '(^|/)tests/' | xargs -r $(VENV)/bin/mypy

# Not $(MAKE), which a dry run would enter, and so install Lean.
proofs: build
	@scripts/need python3
	make -C proofs TARGET=$(TARGET)

dist: build $(VENV)/installed
	@PATH="$(VENV)/bin:$$PATH" scripts/dist $(BUILD) $(TARGET)/dist

# The first run also builds release 0.1.0, and so compiles the Kaspa engine again.
bench-audit: build solver
	python3 scripts/bench_audit.py $(FATHOMLINE) --build $(TARGET)/release-0.1.0

bench-accuracy: build solver
	python3 scripts/bench_accuracy.py $(FATHOMLINE)
	python3 scripts/bench_accuracy.py $(FATHOMLINE) --claims

bench-model: build
	cargo bench --locked --bench beside_core

# Runs every target named bench-*.
bench: $(shell sed -n 's/^\(bench-[a-z-]*\):.*/\1/p' Makefile)

bench-scaling: build solver
	python3 scripts/bench_scaling.py $(FATHOMLINE)

bench-commands: build solver $(VENV)/installed
	$(VENV)/bin/python scripts/bench_commands.py $(FATHOMLINE)

bench-faults: build
	python3 scripts/bench_faults.py $(FATHOMLINE) --build $(TARGET)/byte-level --limit 1

# How much of Bitcoin Core's consensus code a campaign executes.
core-coverage: build
	python3 scripts/core_coverage.py $(FATHOMLINE) --runs 100000 --seed 1 --jobs 1 $(addprefix --chain-data ,$(wildcard ../shared/data/bitcoin))

$(VENV)/installed: requirements-dev.txt
	@scripts/need python
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@

$(JS_ADAPTER)/node_modules: $(JS_ADAPTER)/package-lock.json
	@scripts/need npm
	npm ci --prefix $(JS_ADAPTER) --no-audit --no-fund
	@touch $@
