#!/usr/bin/env bash
# Usage: sbatch tune.sbatch -f tune.yaml
#
# Submit it from a directory that all nodes share.
#
#SBATCH --job-name=tune
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=2
#SBATCH --time=4:00:00
#SBATCH --no-kill
#SBATCH --requeue
#SBATCH --signal=B:USR1@300
#SBATCH --open-mode=append

# With exec, it is rung that gets the signal.
exec "${RUNG:-rung}" run --cluster "$@"
