import os
import signal

import pytest
from support import BUILD, ROOT, is_excused

# Compiled kernels, ours and PoCL's, stay with the build and out of the user's home. The
# sanitized build has the same kernels.
os.environ["XDG_CACHE_HOME"] = str(BUILD).removesuffix("/sanitized") + "/test-cache"
# A shell's background job ignores Ctrl-C, and so would every program that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
# PoCL's compiler gives its thread a signal stack, which ASan would take for its own.
os.environ.setdefault("ASAN_OPTIONS", "use_sigaltstack=0")
os.environ.setdefault(
    "LSAN_OPTIONS", f"print_suppressions=0:suppressions={ROOT}/tests/faults/driver-leaks.txt"
)


def fail_unexcused_skip(report):
    """Under PERIASTRON_STRICT_SKIPS=1, a test that did not run has failed. So has an xfail."""
    if not report.skipped or os.environ.get("PERIASTRON_STRICT_SKIPS") != "1":
        return
    if hasattr(report, "wasxfail"):
        reason = f"expected to fail: {report.wasxfail}"
        del report.wasxfail  # Else the failure would not reach the exit code.
    else:
        reason = report.longrepr[2].removeprefix("Skipped: ")
    if not is_excused(reason):
        report.outcome = "failed"
        report.longrepr = f"Skipped without a true excuse (see EXCUSES in support.py): {reason}"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    fail_unexcused_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report():
    fail_unexcused_skip((yield).get_result())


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
