"""Puts the server's `memadmin/client` into this distribution, so that the two share one source."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = "memadmin/client"


class ClientSource(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        # A source archive holds its own copy.
        source = root / PACKAGE if (root / PACKAGE).is_dir() else root.parents[1] / PACKAGE
        build_data["force_include"][str(source)] = PACKAGE
