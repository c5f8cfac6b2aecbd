"""What the Python samples share. A sample prints PASS and exits 0 when its result is right."""

import sys
import time


def mended() -> bool:
    """A buggy sample is its own correct twin when given --mended."""
    return sys.argv[1:] == ["--mended"]


def report(right: bool) -> int:
    print("PASS" if right else "FAIL")
    return 0 if right else 1


def do_host_work() -> None:
    """Stands for the parsing or I/O that hides a race: the GPU is idle long before it ends."""
    time.sleep(0.3)
