#!/bin/sh
# Works out 7 × 6 in KCalc by clicking names, reads the result back and saves a picture.
set -eu
picture=${1:-demo.png}
export AGENTCOMP_SESSION="demo-$$"

agentcomp spawn --app kcalc --size 640x560
trap 'agentcomp stop' EXIT
for name in 7 × 6 =; do
    agentcomp click "$name"
done
agentcomp screenshot "$picture"
# KCalc's display is named after the number that it shows.
agentcomp ui | sed -n 's/.*- text "\([0-9][0-9]*\)".*/7 × 6 = \1/p'
