"""Runs the `console` blocks of a page of the manual, and compares what they show with what is printed."""

import re

END = "--- end of command, exit code"


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def steps(page, needs_gpu):
    """Each command, with the lines that are shown after it."""
    chosen = [block for block in blocks(page, "console") if ("tests/fixtures" not in block) == needs_gpu]
    parts = [part.splitlines() for block in chosen for part in re.split(r"(?m)^\$ ", block)[1:]]
    return [(command, shown) for command, *shown in parts]


def script(commands):
    return "".join(f'{command}\necho "{END} $?"\n' for command, _ in commands)


def shape(line):
    return re.sub(r"\d+", "0", " ".join(line.split()))


def compare(commands, output):
    results = re.findall(rf"(?s)(.*?){END} (\d+)\n", output)
    for (command, shown), (printed, code) in zip(commands, results, strict=True):
        assert code in ("0", "1") if shown else code == "0", command
        rest = iter(printed.splitlines())
        for line in shown:
            assert line == "..." or any(shape(real).startswith(shape(line)) for real in rest), (command, line)
