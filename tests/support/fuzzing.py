"""The seeded tests are quick by default. FLUX_TEST_FUZZ=100 makes each run a hundred times as many cases."""

import os

EFFORT = int(os.environ.get("FLUX_TEST_FUZZ", 1))
