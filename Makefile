# `make demo` and `make test` each install what they need first.

LINTERS := target/linters
JS_LINTERS := target/linters-js
PROGRAMS := target/programs
TESTING_PROGRAMS := target/programs-testing
TOOLKITS := target/toolkits
IN_TESTING := .ci/testing-root
PYTHON_PROGRAMS := 'playwright==1.66.*' 'mcp==2.4.*' 'schemathesis==4.32.*'
THREADS := --test-threads=$$(($$(nproc) + 1))
JS_SOURCE := cli/src/commands/http/viewer/viewer.js
PYTHON_SOURCE := tests/bench/pyatspi_dump.py $(wildcard tests/survey/*.py) docs/examples/conftest.py
SHELL_SOURCE := .ci/run .ci/install .ci/testing-root docs/examples/demo.sh tests/apps/network.sh tests/suites.sh tests/installs.sh cli/packaging/deb.sh
PREFIX ?= $(HOME)/.local
export PATH := $(PATH):$(HOME)/.cargo/bin

.PHONY: build install deb installs demo test test-testing testing-root survey lint bench soak matrix suites deps

# FEATURES=libinput adds pause-on-touch.
build:
	.ci/install build
	cargo build --release --locked --features '$(FEATURES)'

# Under sudo or fakeroot, it takes what has been built.
install: $(if $(SUDO_USER)$(FAKEROOTKEY),,build)
	install -Dm755 -s -t '$(DESTDIR)$(PREFIX)/bin' target/release/agentcomp target/release/agentcomp-core
	target/release/agentcomp extras '$(DESTDIR)$(PREFIX)/share'
	mkdir -p '$(DESTDIR)$(PREFIX)/share/systemd/user'
	sed 's|@PREFIX@|$(PREFIX)|' cli/packaging/agentcomp.service >'$(DESTDIR)$(PREFIX)/share/systemd/user/agentcomp.service'

deb: build
	.ci/install deb
	cli/packaging/deb.sh

demo: build
	.ci/install demo
	PATH="$(CURDIR)/target/release:$$PATH" docs/examples/demo.sh target/demo.png

# Tries `make install`, the Debian package and `cargo install`.
installs: deb demo
	tests/installs.sh

deps:
	.ci/install build demo test

test: deps lint $(PROGRAMS)/ready $(TOOLKITS)/ready
	cargo build --locked --all-features
	cargo test --locked --all-features --no-fail-fast -- $(THREADS) --skip recent::
	target/debug/agentcomp run -- cargo test --locked --all-features --test recipe

# Runs the end-to-end tests in a Debian testing root. ONLY=text runs just those with that text in their names.
# The libinput there does not accept the emulated mouse, so only `make test` has the test that needs it.
test-testing: $(TESTING_PROGRAMS)/ready $(TOOLKITS)/ready
	cargo build --locked --all-features
	cargo test --locked --all-features --no-run
	PROGRAMS=$(TESTING_PROGRAMS) cargo test --locked --all-features --test e2e \
		--config "target.'cfg(unix)'.runner = '$(CURDIR)/$(IN_TESTING)'" -- $(THREADS) $(ONLY) \
		--skip a_touch_of_the_real_mouse

# Opens the menus and dialogs of real apps in that root. ONLY names packages or families of tests/survey/apps.txt.
survey: build
	$(IN_TESTING) --install run demo test recent survey
	$(IN_TESTING) env PATH='$(CURDIR)/target/release:/usr/bin:/usr/games' python3 tests/survey/survey.py $(ONLY)

lint: $(LINTERS)/ready $(JS_LINTERS)/ready
	cargo fmt --check
	cargo clippy --locked --all-targets --all-features -- -D warnings
	$(LINTERS)/bin/ruff check --quiet .
	$(LINTERS)/bin/ruff format --quiet --check .
	$(LINTERS)/bin/mypy --strict --ignore-missing-imports --cache-dir target/mypy $(PYTHON_SOURCE)
	NODE_PATH=$(JS_LINTERS)/node_modules $(JS_LINTERS)/node_modules/.bin/eslint --config .eslint.config.cjs $(JS_SOURCE)
	$(JS_LINTERS)/node_modules/.bin/tsc --allowJs --checkJs --noEmit --strict --target es2022 --moduleDetection force $(JS_SOURCE)
	shellcheck $(SHELL_SOURCE)

$(LINTERS)/ready: Makefile | deps
	python3 -m venv $(LINTERS)
	$(LINTERS)/bin/pip install --quiet 'ruff==0.14.*' 'mypy==1.18.*' 'pytest==8.*' pillow
	touch $@

# ESLint 9 is the last that runs on Node 18, which Debian 12 has.
$(JS_LINTERS)/ready: Makefile | deps
	npm install --prefix $(JS_LINTERS) --no-save --no-audit --no-fund --ignore-scripts --loglevel error eslint@9 @eslint/js@9 globals@16 typescript@5
	touch $@

# What the tests drive and no distribution packages: Playwright, an MCP client, schemathesis, and an app that is made with ratatui.
$(PROGRAMS)/ready: Makefile | deps
	python3 -m venv $(PROGRAMS)
	$(PROGRAMS)/bin/pip install --quiet $(PYTHON_PROGRAMS)
	cargo install --quiet --locked --debug --root $(PROGRAMS) ttyper@1.6.0
	touch $@

# The same for the root's own Python.
$(TESTING_PROGRAMS)/ready: $(PROGRAMS)/ready | testing-root
	$(IN_TESTING) python3 -m venv --clear $(TESTING_PROGRAMS)
	$(IN_TESTING) $(TESTING_PROGRAMS)/bin/pip install --quiet $(PYTHON_PROGRAMS)
	cp $(PROGRAMS)/bin/ttyper $(TESTING_PROGRAMS)/bin
	touch $@

testing-root:
	$(IN_TESTING) --install run demo test recent

# Toolkits as their makers ship them. These wheels suit every Python that we test with. This Slint has an AccessKit that only publishes for a screen reader.
$(TOOLKITS)/ready: Makefile | $(PROGRAMS)/ready
	rm -rf $(TOOLKITS)
	$(PROGRAMS)/bin/pip install --quiet --target $(TOOLKITS) --ignore-requires-python --no-compile 'PySide6-Essentials==6.11.*' slint==1.14.1b1
	touch $@

# ONLY=text runs just the groups or toolkits with that text in their names.
bench soak: $(PROGRAMS)/ready
	.ci/install build demo test bench
	cargo build --release --locked
	cargo bench --locked --bench $@ -- $(ONLY)

# Runs the toolkit matrix on the release build, and prints the table of docs/toolkits.md.
matrix: deps $(TOOLKITS)/ready
	cargo build --release --locked
	rm -rf target/matrix
	-cargo test --release --locked --test e2e matrix::
	cargo bench --locked --quiet --bench matrix_table

# Runs the GUI tests of pytest-qt and CPython under Xvfb and under agentcomp, and compares.
suites:
	.ci/install build demo test bench
	cargo build --release --locked
	tests/suites.sh
