#!/bin/sh
# Runs two GUI test suites of other projects under Xvfb and under agentcomp, and prints every
# test that passes only under Xvfb. They are fetched into target/suites.
set -eu
cd "$(dirname "$0")/.."
agentcomp="$PWD/${AGENTCOMP:-target/release/agentcomp}"
mkdir -p target/suites
cd target/suites
if [ ! -d pytest_qt-4.5.0 ]; then
    /usr/bin/python3 -m venv --system-site-packages venv
    venv/bin/pip install --quiet 'pytest==8.*' pytest-qt==4.5.0
    venv/bin/pip download --quiet --no-deps --no-binary pytest-qt pytest-qt==4.5.0
    tar xf pytest_qt-4.5.0.tar.gz
fi

# Each prints the names of the tests that pass, under the wrapper that it is given.
# shellcheck disable=SC2317 # compare calls it by name.
qt() {
    (cd pytest_qt-4.5.0 && PYTEST_QT_API=pyqt6 "$@" ../venv/bin/python -m pytest -v tests) 2>&1 | tee "$log" |
        sed -n 's/^\(tests.*\) PASSED .*/\1/p'
}
# shellcheck disable=SC2317
tk() {
    "$@" /usr/bin/python3 -m test -ugui -v test_tk test_ttk_guionly 2>&1 | tee "$log" | sed -n 's/ \.\.\. ok$//p'
}

status=0
compare() {
    suite=$1 way=$2
    shift 2
    log="$suite-$way.log"
    "$suite" "$@" | sort -u >"$suite-$way.passed"
    echo "$suite under $way: $(wc -l <"$suite-$way.passed") passed"
    [ -s "$suite-$way.passed" ] || status=1
    if comm -23 "$suite-xvfb.passed" "$suite-$way.passed" | grep .; then status=1; fi
}
compare qt xvfb xvfb-run -a
compare qt our-xvfb-run "$agentcomp" xvfb-run -a
compare qt run "$agentcomp" run --
compare tk xvfb xvfb-run -a
compare tk our-xvfb-run "$agentcomp" xvfb-run -a
exit $status
