import os

if os.environ.get("JTOOL_REQUIRE_PARITY") == "1":  # without the peers, fail rather than skip
    import torch_geometric  # noqa: F401
