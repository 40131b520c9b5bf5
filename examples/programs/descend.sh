#!/usr/bin/env bash
# Usage: descend.sh LEARNING_RATE
#
# Gradient descent on (x - 3)^2, with a result and a checkpoint for each step.
set -euo pipefail

lr=$1
step=0 x=0
if [[ -n ${RUNG_RESTORE:-} ]]; then
  read -r step x <"$RUNG_RESTORE/state"
fi

while ((++step <= 9)); do
  read -r x loss < <(LC_ALL=C awk -v x="$x" -v lr="$lr" \
    'BEGIN { x -= lr * 2 * (x - 3); printf "%.17g %.17g\n", x, (x - 3) ^ 2 }')

  # A new directory each time: rung takes it over while this script runs on.
  checkpoint=$RUNG_TRIAL_DIR/step_$step
  mkdir -p "$checkpoint"
  echo "$step $x" >"$checkpoint/state"
  echo "RUNG {\"loss\": $loss, \"checkpoint\": \"$checkpoint\"}"
done
