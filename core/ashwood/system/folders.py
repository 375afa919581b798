"""The user's own folders. ASHWOOD_HOME moves them all."""

import os
from pathlib import Path
from typing import Literal

import platformdirs


def user_folder(kind: Literal["config", "cache", "data"]) -> Path:
    if home := os.environ.get("ASHWOOD_HOME"):
        return Path(home) / kind
    folder: Path = getattr(platformdirs.PlatformDirs("ashwood", appauthor=False), f"user_{kind}_path")
    return folder


def plugin_folder() -> Path:
    return Path(os.environ.get("ASHWOOD_PLUGIN_DIR") or user_folder("config") / "plugins").expanduser().absolute()


def keep_compiled_models() -> None:
    """Turn on jax's disk cache. It applies to the whole process, so only Ashwood's own command asks for it."""
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(user_folder("cache") / "jax"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ.setdefault("JAX_COMPILATION_CACHE_MAX_SIZE", str(2**26))
