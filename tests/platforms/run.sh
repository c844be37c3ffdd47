#!/usr/bin/env bash
# Tests yanagi on an emulated system, with the models of this one to compare with.
# Usage: run.sh windows|arm FOLDER PYTHON, where PYTHON is this system's own.
set -euo pipefail
system=$1
mkdir -p "$2"
folder=$(cd "$2" && pwd)
native=$3
cd "$(dirname "$0")/../.."
python=$folder/$system/python
export LOKY_MAX_CPU_COUNT=2 OMP_NUM_THREADS=2 POLARS_MAX_THREADS=2
unset PYTHONDONTWRITEBYTECODE # or every process would compile every library again

if [ "$system" = windows ]; then
  tests=(tests/platforms tests/io tests/cli tests/storage tests/parallel tests/jit)
else # emulating the processor takes ten times as long, and files are the same as on x86
  tests=(tests/platforms tests/io/test_scoring_files.py tests/storage/test_fixtures.py tests/cli/test_prediction_units.py)
fi

tests/platforms/set_up.sh "$system" "$folder"
"$native" -m tests.platforms.comparison write "$folder/$system/models"
"$python" -m tests.platforms.comparison check "$folder/$system/models"
"$python" -m tests.platforms.main_job "$folder/$system/out"
"$python" -m pytest -p no:cacheprovider "${tests[@]}"
