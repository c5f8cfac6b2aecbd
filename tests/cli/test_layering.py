"""A layer's sources can include only the layers that it links to."""

import json
import re
import shlex

import pytest
from conftest import ROOT

FORMAT = {"base", "capture_format"}
DIAGNOSE = FORMAT | {"verdict", "diagnose"}
MODEL = DIAGNOSE | {"driver", "faults", "replay/model"}
ENGINE = MODEL | {"replay/probe", "replay/engine"}
PROVE = ENGINE | {"replay/analysis", "replay/prove"}
LIVE = MODEL | {"interpose", "live"}
MAY_INCLUDE = {
    "base": {"base"},
    "capture_format": FORMAT,
    "driver": FORMAT | {"driver"},
    "faults": FORMAT | {"driver", "faults"},
    "verdict": FORMAT | {"verdict"},
    "diagnose": DIAGNOSE,
    "interpose": DIAGNOSE | {"driver", "faults", "interpose"},
    "replay/model": MODEL,
    "replay/analysis": MODEL | {"replay/analysis"},
    "replay/probe": MODEL | {"replay/probe"},
    "replay/engine": ENGINE,
    "replay/prove": PROVE,
    "replay/reduce": ENGINE | {"replay/analysis", "replay/reduce"},
    "live": LIVE,
    "report": PROVE | LIVE | {"report"},
    "tools": PROVE | LIVE | {"replay/reduce", "report", "tools"},
}


def compilers_of(shell, layer):
    """Each distinct command that compiles a source of the layer, without its files."""
    entries = json.loads((shell.build / "compile_commands.json").read_text())
    return {
        entry["command"].split(" -o ")[0]
        for entry in entries
        if entry["file"].startswith(f"{shell.root / layer}/")
    }


@pytest.mark.parametrize("layer", MAY_INCLUDE)
def test_a_layer_sees_only_those_above_it(shell, layer):
    headers = {name: min((shell.root / name).glob("*.h")).relative_to(shell.root) for name in MAY_INCLUDE}
    probe = "".join(f'#if __has_include("{path}")\nsees "{name}"\n#endif\n' for name, path in headers.items())
    seen = set()
    for compiler in compilers_of(shell, layer):
        output = shell.run(*shlex.split(compiler), "-E", "-x", "c++", "-", stdin=probe).stdout
        seen.update(re.findall(r'sees "(.*)"', output))
    assert layer in seen
    assert seen <= MAY_INCLUDE[layer]


@pytest.mark.parametrize("layer", MAY_INCLUDE)
def test_no_source_climbs_out_of_its_layer(shell, layer):
    sources = [path for path in (shell.root / layer).rglob("*") if path.suffix in (".h", ".cpp")]
    assert sources
    assert [path for path in sources if re.search(r'#include ["<].*\.\./', path.read_text())] == []


def test_no_two_headers_define_a_class_of_one_name():
    """The linker would silently give one class the other's inline functions."""
    homes = {}
    for layer in ROOT.glob("[!.]*/CMakeLists.txt"):
        if layer.parent.name in ("tests", "samples"):
            continue
        for path in layer.parent.rglob("*.h"):
            namespaces = []
            for line in path.read_text().splitlines():
                if opened := re.match(r"namespace (\S+) \{", line):
                    namespaces.append(opened[1])
                elif line.startswith("}  // namespace"):
                    namespaces.pop()
                elif defined := re.match(r"(?:class|struct) (\w+) [{:]", line):
                    homes.setdefault("::".join([*namespaces, defined[1]]), []).append(path.name)
    assert "culprit::Trace" in homes
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}
