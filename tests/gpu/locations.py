"""Where culprit and the samples are: in a build folder that the variables name, or installed."""

import os
from pathlib import Path

# Installed, this file is PREFIX/share/culprit/gpu-tests/locations.py.
PREFIX = Path(os.environ.get("CULPRIT_PREFIX") or Path(__file__).parent / "../../..").resolve()
SAMPLES = Path(os.environ.get("CULPRIT_SAMPLES") or PREFIX / "share/culprit/samples").resolve()
MANUAL = Path(os.environ.get("CULPRIT_MANUAL") or PREFIX / "share/doc/culprit")
# The folder that `./dev cudf` makes: the program, and lib/.
CUDF = Path(os.environ.get("CULPRIT_CUDF") or SAMPLES / "cudf").resolve()
