import ashwood
from ashwood.storage.session_file import load_session
from support import DIABETES, ROOT, assert_same

FORMAT_1 = ROOT / "tests" / "sessions" / "format-1.h5"


def test_every_kind_of_run_shows_with_or_without_its_data(user, tmp_path):
    user.drop(FORMAT_1)
    user.menu("Save a copy without the data", tmp_path / "bare.h5")
    for path in (FORMAT_1, tmp_path / "bare.h5"):
        user.drop(path)
        for key in [*user.hub.session.tables, *user.hub.session.models, *user.hub.session.runs]:
            user.hub.select([key])
            user.look_at_everything() if key in user.hub.session.runs else user.window.grab()
        assert "their-plugin 0.1.0" in user.window.regression.tables.sheets["Details"].columns["Value"]
        assert not user.hub.workspace.unsaved
    user.click(user.window.controls.run)
    assert "does not hold the data" in user.window.controls.error.text()


def test_unsaved_work_is_never_dropped_without_a_question(user, tmp_path):
    user.drop(DIABETES)
    session = user.hub.session
    user.menu("New session", "Cancel")
    user.menu("Open", [FORMAT_1], "Cancel")
    user.menu("Quit", "Save", None)
    user.menu("Quit", "Save", tmp_path / "absent" / "s.h5")
    assert user.hub.session is session and user.window.isVisible() and "Could not write" in user.message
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
    user.window.session_panel.items[run.id].setText(0, "mine")
    user.qtbot.keyClicks(user.window.session_panel.notes, "A note")
    session = user.hub.session
    assert (user.runs[0].name, user.runs[0].notes) == ("mine", "A note")
    for key in (run.id, *session.models, *session.tables):
        user.hub.select([key])
        user.menu("Delete")
        assert not user.hub.workspace.item(key)
        user.menu("Undo delete")
        assert_same(user.hub.session, session)


def test_recovery_after_a_crash(new_window, home):
    first = new_window()
    first.drop(DIABETES)
    first.run()
    first.window.documents.autosave()
    first.wait()
    new_window().wait()
    assert not first.questions  # A living window's autosave is its own.
    first.window.documents._autosave.release()  # As the system does when a process dies.
    first.answers.append("Recover")
    second = new_window()
    second.wait()
    assert_same(second.hub.session, first.hub.session)
    assert second.hub.workspace.unsaved
    second.menu("Quit", "Discard")
    assert not list(home.glob("data/autosave/*"))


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
