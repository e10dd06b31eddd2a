import os
from pathlib import Path

import pytest
import torch
from hypothesis import Phase, settings

# Seeded, and without shrinking, which takes minutes when every example compiles or trains.
settings.register_profile(
    "quick", max_examples=15, deadline=None, derandomize=True, database=None, phases=[Phase.generate]
)
settings.load_profile("quick")
torch.set_num_threads(1)
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"

# Tests keep out of the user's own cache and data folder. The cache outlives them, as it holds compiled kernels.
# Parallel test workers inherit the changed environment, so the real folder is passed on under another name.
_REAL_DATA = os.environ.setdefault("GRAPHGAUGE_TEST_DATA", os.environ.get("GRAPHGAUGE_DATA", ""))
_SCRATCH = Path(__file__).parents[1] / ".pytest_cache"
os.environ["GRAPHGAUGE_CACHE"] = str(_SCRATCH / "graphgauge")
os.environ["GRAPHGAUGE_DATA"] = str(_SCRATCH / "no-data")


@pytest.fixture(scope="session")
def real_data():
    """`real_data("ZINC")` is the data folder, or skips the test if that dataset is not in it."""

    def require(relative):
        if not _REAL_DATA or not (Path(_REAL_DATA) / relative).exists():
            pytest.skip(f"needs {relative} under GRAPHGAUGE_DATA")
        return Path(_REAL_DATA).resolve()

    return require
