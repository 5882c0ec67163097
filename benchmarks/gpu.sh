#!/usr/bin/env bash
# On an NVIDIA GPU: the parity tests, then the device-bound cases against the GPU aims.
# The cases have the precision that users get, with torch set alike; the tests have full precision.
# Stops within 10 minutes. Arguments go to `python -m benchmarks`; PYTHON names the interpreter.
set -euo pipefail
cd "$(dirname "$0")/.."

refuse() {
    echo "error: $1" >&2
    exit 2
}

if [[ -z ${PYTHON:-} ]]; then
    if [[ -z ${VIRTUAL_ENV:-} && -x .venv/bin/python ]]; then PYTHON=.venv/bin/python; else PYTHON=python3; fi
fi
export XLA_PYTHON_CLIENT_PREALLOCATE=false

nvidia-smi -L 2>/dev/null || refuse "no NVIDIA GPU found; for the CPU, run python -m benchmarks"
"$PYTHON" -c 'import jax, torch; exit(not (jax.default_backend() == "gpu" and torch.cuda.is_available()))' ||
    refuse "JAX and torch must both see the GPU: pip install -e '.[cuda,torch,test]', with a CUDA build of torch"

status=0
NVIDIA_TF32_OVERRIDE=0 JTOOL_REQUIRE_PARITY=1 \
    timeout --verbose --foreground 180 "$PYTHON" -m pytest -q tests/parity || status=1
timeout --verbose --foreground $((590 - SECONDS)) "$PYTHON" -m benchmarks \
    --json benchmark.gpu.json --chart benchmark.gpu.png \
    --case features-long --case features-windows --case 'features-gradient*' --case pog-graphs \
    --case step-sage-topk --case step-sage-edge --case step-pognn "$@" || status=1
exit $status
