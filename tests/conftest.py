import os

from support import BUILD, ROOT

# Compiled kernels, ours and PoCL's, stay with the build and out of the user's home.
os.environ["XDG_CACHE_HOME"] = str(BUILD / "test-cache")
# PoCL's compiler gives its thread a signal stack, which ASan would take for its own.
os.environ.setdefault("ASAN_OPTIONS", "use_sigaltstack=0")
os.environ.setdefault(
    "LSAN_OPTIONS", f"print_suppressions=0:suppressions={ROOT}/tests/faults/driver-leaks.txt"
)


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput"):
        return
    passed, failed, broken, skipped = (
        len(reporter.stats.get(outcome, [])) for outcome in ("passed", "failed", "error", "skipped")
    )
    print(
        f"{passed} passed, {failed + broken} failed" + (f", {skipped} skipped" if skipped else "")
    )
