"""Rules of docs/architecture.md that the import contracts cannot state."""

import ast
import re
import string
from collections import Counter
from typing import get_args

import pytest

import ashwood
from ashwood import wording
from ashwood.api import Notice
from ashwood.engine.running.methods import METHOD_KINDS
from ashwood.engine.running.preloading import FOR_QUESTIONS
from ashwood.records.problems import Question
from ashwood.sessions.copies import messages
from ashwood.views.results import PAGES
from support import DIABETES, ROOT, frame, sparse_problem

SOURCES = [path for folder in ("core", "gui", "algorithms", "plugins") for path in (ROOT / folder).rglob("*.py")]


def calls(name):
    nodes = ((path, node) for path in SOURCES for node in ast.walk(ast.parse(path.read_bytes())))
    return [(path, node) for path, node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == name]


def test_a_job_is_made_in_one_place():
    assert [path.name for path, _ in calls("Job")] == ["jobs.py"]


def test_no_folder_is_crowded():
    assert max(Counter(path.parent for path in SOURCES if path.name != "__init__.py").values()) <= 15


def test_every_kind_of_warning_has_its_words():
    unworded = [node.args[0] for _, node in calls("Notice") if 0 < len(node.args) < 3 and not node.keywords]
    kinds = {kind.value for kind in unworded if isinstance(kind, ast.Constant)}
    assert len(kinds) > 20 and kinds - wording.SENTENCES.keys() == {"failed_check"}
    for kind, facts in messages.WARNINGS.values():
        needed = {name for _, name, *_ in string.Formatter().parse(wording.SENTENCES[kind]) if name} - {"s"}
        assert needed == set(facts.split()), kind
    assert wording.sentence(Notice("later", {"count": 3})) == "later: count = 3"


def test_new_words_change_nothing_that_is_shared(tmp_path, monkeypatch):
    table = frame(*sparse_problem(40, 3)[:2])
    table.loc[[17, 23], "y"] = None
    monkeypatch.setitem(wording.SENTENCES, "missing_response", "Ohne Antwort: {rows}.")
    assert ashwood.fit(table, "y", save=tmp_path / "s.h5").warnings == ["Ohne Antwort: rows 18, 24."]
    ashwood.share(tmp_path / "s.h5", tmp_path / "copy.h5")
    assert ashwood.open_session(tmp_path / "copy.h5").runs[0].warnings == ["Left out 2 rows with a missing response."]


def test_a_truth_belongs_to_its_response(tmp_path, cli):
    ashwood.fit(DIABETES, "y", "ridge", truth={"bmi": 5.0}, save=(path := tmp_path / "s.h5"))
    words = "fit", f"{path}#table", "--solver", "serial", "--set", "start=truth", "--response"
    assert cli(*words, "Y").status == 0
    cli(*words, "age").refused("start=truth needs")


@pytest.mark.parametrize("page", ["architecture.md", "methods.md"])
def test_the_files_that_a_page_names_exist(page):
    named = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs" / page).read_text("utf-8"))
    every = [path.as_posix() for path in (*SOURCES, *(ROOT / "docs").glob("*.py"), *(ROOT / "tests").glob("*.py"))]
    assert named and not [name for name in named if not any(path.endswith(f"/{name}") for path in every)]


def test_every_question_has_its_methods_modules_and_pages():
    assert METHOD_KINDS.keys() == FOR_QUESTIONS.keys() == PAGES.keys() == set(get_args(Question.__value__))
