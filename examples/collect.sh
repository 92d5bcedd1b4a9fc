#!/bin/sh
# Applies the verified patches of all shards, and judges the whole. Save it in tools/, beside acuvo.mjs. It needs jq.
# Usage: collect.sh RESULTS [SANDBOX MODE], at the root of a clean clone.
set -eu
base=$(git rev-parse HEAD)
status=0
if ! jq -es --arg base "$base" 'length == .[0].taskCount and all(.finished and .base == $base)' "$1"/*.json >/dev/null; then
  echo "Not every task has a finished result on $base." >&2
  status=1
fi
for patch in $(jq -r --arg base "$base" 'select(.verdict == "verified" and .base == $base) | .patch // empty' "$1"/*.json); do
  git apply --index "$1/$patch" || { echo "$patch conflicts with an earlier patch." >&2; status=1; }
done
node tools/acuvo.mjs verify --base "$base" ${2:+--sandbox "$2"}
git diff --cached --binary >"$1/all.diff"
exit "$status"
