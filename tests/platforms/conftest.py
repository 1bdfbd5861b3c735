"""These tests need the cross builds and their emulators, so only `make test-platforms` and
`make test-long` collect them."""

import os

if "PERIASTRON_PLATFORMS" not in os.environ:
    collect_ignore_glob = ["*"]
