"""Check that an installed jtool finds every preset and study of the folder given."""

import sys
from pathlib import Path

import jax

import jtool
from jtool.config.loading import load_config
from jtool.studies.plan import arms, load_study

configs, package = Path(sys.argv[1]), Path(jtool.__file__).parent
assert package.parent.name == "site-packages" and (package / "py.typed").is_file()
presets = [load_config(path.stem) for path in configs.glob("*.toml")]
studies = [load_study(path.stem) for path in configs.glob("studies/*.toml")]
assert presets and studies
assert all(arms(study, [], quick=True, overrides={}) for study in studies)
print(f"{len(presets)} presets and {len(studies)} studies found, on JAX {jax.__version__}")
