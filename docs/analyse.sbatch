#!/usr/bin/env bash
# One analysis as a Slurm job array, and the merge that follows it:
#
#   job=$(sbatch --parsable --array=1-20 analyse.sbatch results/ records.csv --draws)
#   sbatch --dependency=afterok:"$job" analyse.sbatch results/
#
# The first argument is the output folder. The rest go to `hectad analyse`.
#
#SBATCH --job-name=hectad
#SBATCH --cpus-per-task=4
#SBATCH --mem=8G
#SBATCH --time=02:00:00
#SBATCH --requeue
set -euo pipefail

out="${1:?give the output folder, then the input files and options}"
shift
threads="${SLURM_CPUS_PER_TASK:-1}"

if [[ -n "${SLURM_ARRAY_TASK_ID:-}" ]]; then
  shard=$((SLURM_ARRAY_TASK_ID - ${SLURM_ARRAY_TASK_MIN:-1} + 1))
  exec hectad analyse "$@" --out "$out" --shard "$shard/$SLURM_ARRAY_TASK_COUNT" --threads "$threads"
fi
exec hectad merge "$out" --threads "$threads"
