# `make proofs` at the root builds Fathomline and then `all` here. docs/proofs.md describes each target.

TARGET ?= $(abspath $(or $(CARGO_TARGET_DIR),../target))

ifndef LEAN_PREFIX
LEAN_PREFIX := $(or $(shell ./find-lean $(TARGET)/lean),$(error Lean is missing))
endif
ifndef CORE_SOURCES
CORE_SOURCES := $(shell cargo metadata --locked --format-version 1 --filter-platform $$(rustc --print host-tuple) | \
	grep -o '"[^"]*/libbitcoinkernel-sys-[^"/]*/Cargo.toml"' | sed 's/^"//; s,Cargo.toml"$$,bitcoin/src,')
endif
export LEAN_PREFIX CORE_SOURCES

# conda-forge's Lean brings its own C compiler, which no other command should find.
WITH_LEAN := PATH="$(LEAN_PREFIX)/bin:$$PATH"
LAKE := $(WITH_LEAN) lake
SOURCES := $(shell find Spec Fast Theorems Examples Kernel Program -name '*.lean')
# Examples.Requests is a script with a `main` of its own.
MODULES := $(filter-out Examples.Requests,$(subst /,.,$(basename $(SOURCES))))
AUDIT = { printf 'import %s\n' $(MODULES); sed '/^import Lean$$/r $(1)' Audit.lean; } | $(LAKE) env lean --stdin
COMPILED_SPEC := $(CURDIR)/.lake/libspec.so

.NOTPARALLEL:
.PHONY: all check library spec references campaigns self-check faults

all: check campaigns

# leanchecker runs the kernel again on what was stored, so no option or macro can have skipped it.
check:
	@$(LAKE) build --wfail $(addprefix +,$(MODULES))
	$(LAKE) env leanchecker Spec Fast Theorems
	@$(call AUDIT,/dev/null)
	@$(call AUDIT,tests/Unsound.lean) > .lake/unsound.log; \
	for name in admitted assumed evaluated swapped; do \
		grep -q "error: $$name " .lake/unsound.log || { echo "error: the audit missed '$$name'" >&2; exit 1; }; \
	done; echo "the audit refuses each declaration in tests/Unsound.lean"

library:
	$(LAKE) build Spec:static Fast:static Kernel:static
	$(WITH_LEAN) leanc -shared -o $(COMPILED_SPEC) \
		-Wl,--whole-archive $(addprefix .lake/build/lib/libfathomline_,Kernel.a Spec.a Fast.a) -Wl,--no-whole-archive \
		-L$(LEAN_PREFIX)/lib/lean -Wl,-rpath,$(LEAN_PREFIX)/lib/lean -lleanshared -Wl,-Bsymbolic
	$(CC) -shared -fPIC -O2 -std=gnu11 -Wall -Wextra -Werror -DNDEBUG -DCOMPILED_SPEC='"$(COMPILED_SPEC)"' \
		-isystem $(CORE_SOURCES) -isystem $(LEAN_PREFIX)/include -o libspec_kernel.so Kernel/kernel.c \
		-pthread -ldl -Wl,--version-script=Kernel/exports.map -Wl,-z,defs

spec:
	$(LAKE) build spec
	cp -f .lake/build/bin/spec spec

# Core as cargo built it, in the folder of the newest build.
CORE_BUILD = $(firstword $(shell ls -td $(TARGET)/release/build/libbitcoinkernel-sys-*/out/install))/..

.lake/core-schedule: compare/schedule.cpp
	$(CXX) -std=c++20 -Wall -Wextra -Werror -isystem $(CORE_SOURCES) -isystem $(CORE_BUILD)/bitcoin/src -o $@ $< \
		$(CORE_BUILD)/install/lib/libbitcoinkernel.a -pthread -s

references: library spec .lake/core-schedule
	$(LAKE) build Examples.Cases
	$(LAKE) env lean --run Examples/Requests.lean > .lake/examples.txt

campaigns: references
	python3 -m unittest $(wildcard tests/*.py)
	python3 -m campaigns $(TARGET)

self-check: spec
	python3 -m campaigns $(TARGET) --only self_check

faults: references
	python3 -m campaigns $(TARGET) --every-fault
