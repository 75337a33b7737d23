import gc
import os
import sys
from pathlib import Path

import pytest

# Container images often turn the bytecode cache off, and then every subprocess compiles the product again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# At the default of 700 allocations, the collector takes about a sixth of the run.
gc.set_threshold(50_000)

# Before any of them is imported, since they import each other.
pytest.register_assert_rewrite("tests.fixtures")
pytest_plugins = [
    f"tests.fixtures.{path.stem}" for path in sorted((Path(__file__).parent / "fixtures").glob("[!_]*.py"))
]
