#!/bin/sh
# Works out 7 × 6 in KCalc by clicking names, reads the result back and saves a picture.
set -eu
picture=${1:-demo.png}
export AGENTCOMP_SESSION="demo-$$"

agentcomp spawn --app kcalc --size 640x560
trap 'agentcomp stop' EXIT
# Newer versions of KCalc name their keys in words.
if agentcomp ui | grep -q '"Seven"'; then set -- Seven Multiply Six Equals; else set -- 7 × 6 =; fi
for name; do
    agentcomp click "$name"
done
agentcomp screenshot "$picture"
# The result is the name of KCalc's display, or in newer versions, its value.
agentcomp ui | sed -n 's/.*- text.*"\([0-9][0-9]*\)".*/7 × 6 = \1/p' | head -n 1
