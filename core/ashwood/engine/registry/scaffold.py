"""Writes a new plugin package."""

import re
from pathlib import Path
from string import Template

from ashwood.api import InputError
from ashwood.engine.registry.plugins import Registry
from ashwood_resources import FOLDER


def write_plugin(name: str, parent: Path) -> Path:
    if not re.fullmatch(r"[A-Za-z]([A-Za-z0-9_-]{0,60}[A-Za-z0-9])?", name):
        raise InputError(f"{name!r} cannot name a plugin. Use letters, digits, - and _, and start with a letter.")
    if any(item.id == name for item in Registry().items("solver", wait=False)):
        raise InputError(f"{name} is the id of a built-in solver. Choose another name.")
    # The prefix keeps a name such as json or plugins from shadowing another package.
    module, folder = f"ashwood_plugin_{name.lower().replace('-', '_')}", parent / name
    words = {"name": name, "module": module, "distribution": module.replace("_", "-")}
    try:
        folder.mkdir()
        for template in (FOLDER / "new_plugin").iterdir():
            text = Template(template.read_text("utf-8")).substitute(words)
            (folder / template.stem.replace("module", module)).write_text(text, "utf-8")
    except OSError as error:
        raise InputError(f"Could not make the folder {name}: {error.strerror}.") from error
    return folder
