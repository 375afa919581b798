import os
import shutil
import signal
import subprocess
import sys
import threading
from dataclasses import replace

import pandas as pd
import pytest
from PySide6.QtCore import Qt

import ashwood
from ashwood.api import InputError
from ashwood.records.session import Runs, with_name
from ashwood.sessions import autosave as autosaves
from ashwood.sessions import writing
from ashwood.sessions.reading import load_session
from ashwood.system.atomic import locked
from ashwood_gui.panels.session_list import STATUS
from support import DIABETES, PINES, ROOT, assert_same, cells

FORMAT_1 = ROOT / "tests" / "sessions" / "format-1.h5"


def autosave(user):
    user.window.documents.recovery.autosave(now=True)
    user.wait()


def die(user):
    """The system frees the locks of a process that dies."""
    user.window.documents.recovery._autosave.release()


@pytest.fixture
def slow_disk(monkeypatch):
    """Saves wait until this is set."""
    gate, save = threading.Event(), writing.save_to_target
    monkeypatch.setattr(writing, "save_to_target", lambda *given: (gate.wait(60), save(*given)))
    yield gate
    gate.set()


def start(user, action, *answers):
    """A menu's action, with no wait for its end."""
    user.answers += answers
    user.menus.actions[action].trigger()


def test_every_kind_of_run_shows_with_or_without_its_data(user, tmp_path):
    user.drop(FORMAT_1)
    user.menu("Save a copy without the data", tmp_path / "bare.h5")
    user.click(user.dialog.confirm)
    user.wait()
    for path in (FORMAT_1, tmp_path / "bare.h5"):
        user.drop(path)
        for key in [*user.state.session.tables, *user.state.session.models, *user.state.session.runs]:
            user.state.select([key])
            user.look_at_everything() if key in user.state.session.runs else user.window.grab()
        assert "their-plugin 0.1.0" in cells(user.window.regression.tables.sheets["details"], "Value")
        assert not user.state.workspace.unsaved
    user.click(user.window.controls.run)
    assert "does not hold the data" in user.window.controls.error.text()


def test_the_list_is_the_same_whether_or_not_its_items_have_been_read(user, tmp_path):
    writing.save_session(load_session(FORMAT_1), tmp_path / "s.h5")
    lists = []
    for path in (FORMAT_1, tmp_path / "s.h5"):
        user.drop(path)
        lists.append([user.window.session_panel.index_of(key).data(STATUS) for key in user.state.session.runs])
    assert lists[0] == lists[1]


def test_unsaved_work_is_never_dropped_without_a_question(user, tmp_path):
    user.drop(DIABETES)
    session = user.state.session
    user.menu("New session", "Cancel")
    user.menu("Open", [FORMAT_1], "Cancel")
    user.menu("Quit", "Save", None)
    user.menu("Quit", "Save", tmp_path / "absent" / "s.h5")
    assert user.state.session is session and user.window.isVisible() and "Could not write" in user.message
    user.menu("Quit", "Save", tmp_path / "s.h5")
    assert not user.window.isVisible()
    assert_same(load_session(tmp_path / "s.h5"), session)


def test_a_colleagues_change_is_not_replaced_unasked(user, tmp_path):
    user.drop(DIABETES)
    user.menu("Save", tmp_path / "s.h5")
    ashwood.fit(DIABETES, "y", save=tmp_path / "s.h5")
    user.menu("Save", "Cancel")
    assert "changed on the disk" in user.questions[-1]
    user.menu("Import runs from another session", [tmp_path / "s.h5"])
    user.menu("Run again")
    assert "This repeat agrees" in user.runs[-1].notes
    user.menu("Save", "Replace")
    assert len(load_session(tmp_path / "s.h5").runs) == 2


def test_names_notes_delete_and_undo(user):
    user.drop(DIABETES)
    user.add_model("y ~ Normal(150, 80)")
    [run] = user.run()
    user.window.session_panel.rows.setData(user.window.session_panel.index_of(run.id), "mine")
    user.qtbot.keyClicks(user.window.session_panel.notes, "A note")
    session = user.state.session
    assert (user.runs[0].name, user.runs[0].notes) == ("mine", "A note")
    for key in (run.id, *session.models, *session.tables):
        user.state.select([key])
        user.menu("Delete")
        assert not user.state.workspace.item(key)
        user.menu("Undo delete")
        assert_same(user.state.session, session)


def test_recovery_after_a_crash(new_window, home):
    first = new_window()
    first.drop(DIABETES)
    first.run()
    first.window.documents.recovery.autosave()
    first.wait()
    new_window().wait()
    assert not first.questions  # A living window's autosave is its own.
    die(first)
    first.answers.append("Recover")
    second = new_window()
    second.wait()
    assert_same(second.state.session, first.state.session)
    assert second.state.workspace.unsaved
    second.menu("Quit", "Discard")
    assert not list(home.glob("data/autosave/*"))


def test_a_slow_save_does_not_claim_the_next_session(user, tmp_path, slow_disk):
    user.drop(DIABETES)
    first = user.state.session
    start(user, "Save", tmp_path / "first.h5")
    start(user, "New session", "Discard")
    slow_disk.set()
    user.drop(PINES)
    user.menu("Save", tmp_path / "second.h5")
    assert_same(load_session(tmp_path / "first.h5"), first)
    assert_same(load_session(tmp_path / "second.h5"), user.state.session)


def test_work_done_during_a_slow_save_is_asked_about(user, tmp_path, slow_disk):
    user.drop(DIABETES)
    start(user, "New session", "Save", tmp_path / "s.h5", "Cancel")
    user.qtbot.keyClicks(user.window.session_panel.notes, "Late")
    slow_disk.set()
    user.wait()
    assert user.state.session.notes == "Late" and user.state.workspace.unsaved


def test_saves_land_in_order_and_all_before_quitting(user, tmp_path, slow_disk):
    user.drop(shutil.copy(FORMAT_1, tmp_path / "s.h5"))
    user.state.select([])
    for letter in "abc":
        user.qtbot.keyClicks(user.window.session_panel.notes, letter)
        start(user, "Save")
    notes = user.state.session.notes
    start(user, "Quit")
    assert user.window.isVisible()
    slow_disk.set()
    user.until(lambda: not user.window.isVisible())
    assert load_session(tmp_path / "s.h5").notes == notes and not user.questions


def test_quitting_waits_for_a_save_that_meets_a_conflict(user, tmp_path, slow_disk):
    user.drop(path := shutil.copy(FORMAT_1, tmp_path / "s.h5"))
    ashwood.fit(DIABETES, "y", save=path)
    start(user, "Save", "Cancel")
    start(user, "Quit")
    slow_disk.set()
    user.wait()
    assert "changed on the disk" in user.questions[-1] and user.window.isVisible()


def test_a_save_during_a_slow_save_as_goes_to_the_new_file(user, tmp_path, slow_disk):
    user.drop(path := shutil.copy(FORMAT_1, tmp_path / "s.h5"))
    start(user, "Delete")
    start(user, "Save as", tmp_path / "new.h5")
    start(user, "Save")
    slow_disk.set()
    user.wait()
    assert path.read_bytes() == FORMAT_1.read_bytes() and user.window.documents.name == "new"
    assert_same(load_session(tmp_path / "new.h5"), user.state.session)


def test_a_deleted_run_of_format_1_stays_deleted_when_both_are_kept(user, tmp_path):
    user.drop(path := shutil.copy(FORMAT_1, tmp_path / "s.h5"))
    first, *others = user.state.session.runs
    user.state.delete([first])
    added = ashwood.fit(DIABETES, "y", save=path).run
    user.menu("Save", "Keep both")
    assert list(load_session(path).runs) == [*others, added.id]


def test_recovered_edits_survive_beside_their_file(new_window, tmp_path):
    path, dead = shutil.copy(FORMAT_1, tmp_path / "s.h5"), [new_window(), new_window(), last := new_window()][:2]
    last.drop(path)
    for place, user in enumerate(dead):
        user.drop(path)
        model = next(iter(user.state.session.models.values()))
        edited = replace(user.runs[place], name=f"name {place}", notes=f"note {place}")
        user.state.workspace.put(edited, replace(model, text=f"{model.text}\n# edit {place}"))
        autosave(user)
        die(user)
    added = ashwood.fit(DIABETES, "y", save=path).run
    last.answers += ["Recover", "Recover"]
    last.window.documents.recovery.offer()
    last.wait()
    last.menu("Save", "Keep both")
    saved = load_session(path)
    for place, run in enumerate(list(saved.runs.values())[:2]):
        assert run.name == f"name {place}" and f"note {place}" in run.notes
        assert sum(model.text.endswith(f"# edit {place}") for model in saved.models.values()) == 1
    assert added.id in saved.runs


def test_save_as_onto_a_later_state_of_the_session_asks(user, tmp_path):
    user.drop(FORMAT_1)
    added = ashwood.fit(DIABETES, "y", save=(path := shutil.copy(FORMAT_1, tmp_path / "s.h5"))).run
    user.menu("Save as", path, "Keep both")
    assert "that this session lacks (table, y: auto)" in user.questions[-1]
    assert list(load_session(path).runs) == [*load_session(FORMAT_1).runs, added.id]


def test_save_as_keeps_a_colleagues_notes(new_window, tmp_path):
    path, (ours, theirs) = shutil.copy(FORMAT_1, tmp_path / "s.h5"), (new_window(), new_window())
    ours.drop(FORMAT_1)
    theirs.drop(path)
    theirs.state.workspace.put(run := replace(theirs.runs[0], notes="Theirs"))
    theirs.menu("Save")
    ours.menu("Save as", path, "Keep both")
    assert "Theirs" in load_session(path).runs[run.id].notes


def test_the_window_waits_for_the_commands_lock_and_keeps_both(user, tmp_path):
    user.drop(DIABETES)
    user.menu("Save", path := tmp_path / "s.h5")
    [ours] = user.run()
    theirs = ashwood.fit(PINES, "strength", save=shutil.copy(path, tmp_path / "draft.h5")).run
    with locked(path):
        start(user, "Save", "Keep both")
        user.qtbot.wait(300)
        assert not load_session(path).runs
        os.replace(tmp_path / "draft.h5", path)
    user.wait()
    assert list(load_session(path).runs) == [ours.id, theirs.id] and not user.state.workspace.unsaved
    assert_same(load_session(path), user.state.session)


def test_two_windows_on_one_file(new_window, tmp_path):
    path, users = shutil.copy(FORMAT_1, tmp_path / "s.h5"), [new_window(), new_window()]
    for user in users:
        user.drop(path)
        user.drop(DIABETES)
        user.run()
    users[0].menu("Save")
    users[1].menu("Save as", path, "Keep both")
    assert len(load_session(path).runs) == 12


@pytest.mark.parametrize(("answer", "notes"), [("Keep both", "Dose 5"), ("Replace", "Dose 50\n\nDose 7")])
def test_an_edit_stands_only_if_it_was_made_from_our_version(new_window, tmp_path, answer, notes):
    path, (ours, theirs) = shutil.copy(FORMAT_1, tmp_path / "s.h5"), (new_window(), new_window())
    for user in (ours, theirs):
        user.drop(path)
    ours.state.workspace.change(replace(ours.state.session, notes="Dose 50"))
    ours.menu("Save")
    if answer == "Replace":
        theirs.state.workspace.change(replace(theirs.state.session, notes="Dose 7"))
        theirs.menu("Save", answer)
    else:
        theirs.drop(path)
        theirs.state.workspace.change(replace(theirs.state.session, notes="Dose 5"))
        theirs.menu("Save")
    ashwood.fit(DIABETES, "y", save=path)
    ours.menu("Save", "Keep both")
    assert load_session(path).notes == notes


def read_again(user):
    user.menu("Change how the table is read")
    user.dialog.view.click_column(2)
    user.click(user.dialog.as_text)
    user.until(user.dialog.confirm.isEnabled)
    user.click(user.dialog.confirm)


def test_a_deleted_run_returns_with_its_data_after_the_table_is_read_again(user):
    user.drop(DIABETES)
    [run], data = user.run(), user.state.data
    user.state.delete([run.id])
    user.state.select([data.id])
    read_again(user)
    user.menu("Undo delete")
    assert_same(user.state.session.tables[user.runs[0].problem.table], data)


def test_a_commands_run_keeps_its_data_when_the_window_reads_the_table_again(user, tmp_path):
    user.drop(DIABETES)
    user.menu("Save", path := tmp_path / "s.h5")
    run = ashwood.fit(DIABETES, "y", save=path).run
    read_again(user)
    assert len(user.state.session.tables) == 1
    user.menu("Save", "Keep both")
    saved = load_session(path)
    assert len(saved.tables) == 2 and not saved.tables[saved.runs[run.id].problem.table].table.levels


def zero_a_column(path):
    column = pd.read_csv(DIABETES).bmi.to_numpy().tobytes()
    path.write_bytes(path.read_bytes().replace(column, bytes(len(column))))


@pytest.mark.parametrize("damaged", ["file", "window"])
def test_a_whole_table_stands_over_a_damaged_one(user, tmp_path, damaged):
    ashwood.fit(DIABETES, "y", save=(path := tmp_path / "s.h5"))
    whole, backup = load_session(path), path.read_bytes()
    if damaged == "window":
        zero_a_column(path)
    user.drop(path)
    path.write_bytes(backup) if damaged == "window" else zero_a_column(path)
    user.menu("Save", "Keep both")
    assert_same((load_session(path).tables, user.state.session.tables), (whole.tables, whole.tables))


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize("damaged", ["table", "run"])
def test_damage_to_the_file_costs_nothing_that_the_window_has_not_read_yet(new_window, tmp_path, damaged, is_edited):
    run = ashwood.fit(DIABETES, "y", "ridge", save=(path := tmp_path / "s.h5")).run
    ashwood.fit(PINES, "strength", save=path)
    (ours := new_window()).drop(path)
    if is_edited:
        (theirs := new_window()).drop(path)
        item = theirs.state.workspace.item(run.id if damaged == "run" else run.problem.table)
        theirs.state.workspace.put(with_name(item, "edited"))
        theirs.menu("Save")
    whole, mean = load_session(path), run.result.mean.tobytes()
    zero_a_column(path) if damaged == "table" else path.write_bytes(path.read_bytes().replace(mean, bytes(len(mean))))
    with pytest.raises(InputError, match="damaged"):
        load_session(path)
    ours.menu("Save", "Keep both")
    assert_same(load_session(path), whole)


def many_runs(path, count):
    run = ashwood.fit(DIABETES, "y", save=path).run
    copies = Runs(replace(run, id=str(number), name=f"run {number}") for number in range(count))
    writing.save_session(session := replace(load_session(path), runs=copies), path)
    return session


def test_runs_are_read_when_needed_even_once_the_file_is_gone(user, tmp_path):
    session = many_runs(path := tmp_path / "s.h5", 100)
    user.drop(path)
    user.window.grab()
    assert len(user.state.session.runs.unread(session.runs)) == 99
    path.write_bytes(b"overwritten in place")
    user.window.session_panel.view.selectAll()
    user.wait()
    user.state.select(list(session.runs))
    user.wait()
    assert len(user.window.regression.tables.sheets["runs"]) == 100
    user.menu("Save", "Replace")
    assert_same(load_session(path), session)


def test_a_damaged_run_says_so_and_the_rest_can_be_saved(user, tmp_path):
    runs = [ashwood.fit(DIABETES, "y", solver, save=tmp_path / "s.h5").run for solver in ("auto", "ridge")]
    content = (tmp_path / "s.h5").read_bytes()
    (tmp_path / "s.h5").write_bytes(content.replace(runs[1].result.mean.tobytes(), bytes(80)))
    user.drop(tmp_path / "s.h5")
    assert "is damaged" in user.window.regression.warnings.text()
    assert "failed" in user.window.session_panel.index_of(runs[1].id).data(STATUS)
    user.menu("Delete")
    user.menu("Save")
    assert list(load_session(tmp_path / "s.h5").runs) == [runs[0].id]


def test_a_damaged_table_costs_neither_its_runs_nor_the_autosave(user, tmp_path, home):
    run = ashwood.fit(DIABETES, "y", save=(path := tmp_path / "s.h5")).run
    zero_a_column(path)
    user.drop(path)
    user.qtbot.keyClicks(user.window.session_panel.notes, "A note")
    autosave(user)
    kept = load_session(*home.glob("data/autosave/*.h5"))
    user.menu("Save")
    for session in (kept, load_session(path)):
        assert session.runs[run.id].notes == "A note" and "is damaged" in session.tables[run.problem.table].about
        assert_same(session.runs[run.id].result, run.result)


def test_a_failed_autosave_is_tried_again(user, home, monkeypatch):
    def full_disk(*_):
        raise InputError("The disk is full.")

    user.drop(DIABETES)
    with monkeypatch.context() as patched:
        patched.setattr(autosaves.Autosave, "write", full_disk)
        autosave(user)
    assert "The disk is full" in user.message
    user.window.documents.recovery._timer.timeout.emit()
    user.wait()
    assert_same(load_session(*home.glob("data/autosave/*.h5")), user.state.session)


def test_every_autosave_is_offered(new_window, home):
    dead = [new_window() for _ in range(4)]
    for user in dead:
        user.drop(DIABETES)
        user.run()
        autosave(user)
    for user in dead:
        die(user)
    dead[0].answers += ["Recover", "Decide later", "Discard", "Recover"]  # The newest comes first.
    (last := new_window()).wait()
    assert list(last.state.session.runs) == [dead[0].runs[0].id, dead[3].runs[0].id]
    assert all("1 run(s), with diabetes.csv" in question for question in last.questions)
    kept = {frozenset(load_session(path).runs) for path in home.glob("data/autosave/*.h5")}
    assert kept == {frozenset(last.state.session.runs), frozenset(dead[2].state.session.runs)}


def test_a_batch_keeps_its_journal_until_its_runs_are_on_the_disk(user, home):
    user.window.documents.recovery._timer.stop()
    user.drop(DIABETES)
    user.menu("Fit many responses (batch)")
    user.type(user.dialog.responses, "y, bmi")
    user.click(user.dialog.confirm)
    user.wait()
    assert len(user.runs) == len(list(home.glob("data/journal/*"))) == 2
    autosave(user)
    assert len(load_session(*home.glob("data/autosave/*.h5")).runs) == 2 and not list(home.glob("data/journal/*"))


def test_a_double_click_on_run_starts_one_job(user):
    user.drop(DIABETES)
    user.click(run := user.window.controls.run)
    user.click(run)  # While it runs.
    user.wait()
    user.qtbot.mouseDClick(run, Qt.MouseButton.LeftButton)  # The second half, after a run that was quicker.
    user.qtbot.mouseRelease(run, Qt.MouseButton.LeftButton)
    user.wait()
    assert len(user.runs) == 1 and len(user.run()) == 1


def test_the_copys_dialog_lists_what_stays(user, tmp_path):
    user.drop(shutil.copy(FORMAT_1, tmp_path / "s.h5"))
    user.menu("Save a copy without the data")
    assert "The categories of site: a, b, c." in user.dialog.account.toPlainText()
    user.dialog.columns.item(0).setCheckState(Qt.CheckState.Unchecked)
    user.wait()
    assert "The categories of site" not in user.dialog.account.toPlainText()
    user.answers.append(tmp_path / "copy.h5")
    user.click(user.dialog.confirm)
    user.wait()
    assert not ashwood.open_session(tmp_path / "copy.h5").runs[0].covariates


def test_a_run_whose_predictors_are_all_hidden_shows(user, tmp_path):
    ashwood.fit(pd.read_csv(DIABETES), "y", predictors="bmi", save=tmp_path / "s.h5")
    ashwood.share(tmp_path / "s.h5", tmp_path / "copy.h5", hide="bmi")
    user.drop(tmp_path / "copy.h5")
    user.look_at_everything()
    assert "hides every predictor" in user.window.regression.headline.text()


@pytest.mark.skipif(sys.platform == "win32", reason="It needs POSIX signals.")
def test_a_terminated_window_leaves_its_work_for_recovery(home):
    code = """
import sys
from ashwood.cli.main import main
from ashwood_gui.state.app_state import AppState
add = AppState.add_data
AppState.add_data = lambda state, data: (add(state, data), print(flush=True))
sys.exit(main())
"""
    window = subprocess.Popen([sys.executable, "-c", code, DIABETES], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    window.stdout.readline()
    window.send_signal(signal.SIGTERM)
    assert b"Traceback" not in window.communicate()[1] and window.returncode == 130
    assert len(load_session(*home.glob("data/autosave/*.h5")).tables) == 1


def test_layout_theme_and_recent_files_are_remembered(new_window):
    first = new_window()
    first.drop(FORMAT_1)
    first.menu("Dark")
    assert first.window.grab().toImage().pixelColor(600, 400).lightness() < 100
    first.menu("Light")
    assert first.window.minimumSizeHint().width() < 1280 and first.window.minimumSizeHint().height() < 680
    first.window.resize(790, 700)
    first.window.close()
    second = new_window()
    assert second.window.height() == 700 and second.window.welcome.recent.item(0).text() == "format-1.h5"
