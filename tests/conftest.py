import importlib.util
import os
import sys

import pytest
from hypothesis import settings

os.environ.setdefault("OMP_NUM_THREADS", "1")

if path := os.getenv("EMGP_TEST_EXTENSION"):  # `make sanitize` builds its own
    spec = importlib.util.spec_from_file_location("emgp._native", path)
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])

    # The check of causality reruns a stage for each of twenty cuts, and `make test` makes them all.
    # They use the same memory, so one shows the sanitizers as much.
    from emgp.stages.causality import Reference

    check_causal = Reference.check_causal
    Reference.check_causal = lambda reference, cuts: check_causal(reference, [min(cuts)])

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real():
    """real("3dc") is that dataset's folder. The test is skipped where it is absent."""
    from emgp.data.dataset import data_home

    def folder(name):
        if not (data_home() / name).exists():
            pytest.skip(f"the real recordings '{name}' are not under $EMGP_DATA")
        return data_home() / name

    return folder
