"""Makes a wheel of the bundle, so that pip puts its bin/ and lib/ into the environment."""

import os
import platform
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BundleHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.bundle = tempfile.TemporaryDirectory()
        # pip's isolation of this process would hide the packages of the Python that ./dev installs.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        subprocess.run([Path(self.root) / "dev", "bundle", self.bundle.name], env=environment, check=True)
        files = (path for path in Path(self.bundle.name).rglob("*") if path.is_file())
        build_data["shared_data"] = {str(path): str(path.relative_to(self.bundle.name)) for path in files}
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-manylinux_2_28_{platform.machine()}"
