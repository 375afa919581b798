import json
import os
import tempfile
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

# Nothing may land in the user's own folders, or show on their screen.
HOME = tempfile.TemporaryDirectory(prefix="ashwood-tests-")
os.environ |= {"ASHWOOD_HOME": HOME.name, "QT_QPA_PLATFORM": os.environ.get("ASHWOOD_TEST_PLATFORM", "offscreen")}
os.environ |= {"XDG_CACHE_HOME": HOME.name, "XDG_CONFIG_HOME": HOME.name, "JAX_COMPILATION_CACHE_DIR": ""}
os.environ.pop("ASHWOOD_PLUGIN_DIR", None)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_unconfigure():
    HOME.cleanup()


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("ASHWOOD_HOME", str(folder))
    return folder


@pytest.fixture
def plugin_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "plugins").mkdir()
    monkeypatch.setenv("ASHWOOD_PLUGIN_DIR", str(folder))
    return folder


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=lambda word: pytest.fail(f"{word} is not strict JSON"))

    @property
    def runs(self):
        assert self.out, self.err
        return self.json["runs"]

    def refused(self, *words):
        """One message, which names the cause."""
        assert (self.status, self.out, len(self.err.splitlines())) == (2, "", 1), self
        assert all(word in self.err for word in words), self.err


@pytest.fixture
def cli(capsys):
    from ashwood.cli.main import main

    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return Outcome(status, *capsys.readouterr())

    return run
