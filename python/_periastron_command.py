"""The `periastron` command. It lies outside the package so that it starts without NumPy."""

import os
import signal
import sys


def main() -> None:
    """Becomes the real program, whose signals and exit codes are then the command's."""
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "periastron", "native", "periastron")
    os.execv(program, [program, *sys.argv[1:]])
