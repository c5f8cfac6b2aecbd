"""The ordering rules against what the driver does, for the waits that CUDA does not document."""

# The driver waits here, but only for as long as the kernel happens not to be loaded.
LUCK = "loading a kernel lazily"


def calls_in(output):
    return dict(line.split(": ") for line in output.splitlines() if ": " in line)


def test_the_rules_count_the_waits_that_happen_and_no_others(bench):
    measured = calls_in(bench.sample("which_calls_wait").stdout)
    recorded = calls_in(bench.record("which_calls_wait").stdout)
    said = bench.run(bench.samples / "print_waits", bench.trace).stdout.splitlines()
    by_the_rules = dict(zip(recorded, said, strict=True))

    assert set(measured.values()) == {"waits", "does not wait"}
    assert by_the_rules == {**measured, LUCK: "does not wait"}
