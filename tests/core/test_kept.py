import pytest

from memfront import InputError
from memfront.core import kept
from memfront.core.profiles import Profile


def recorded(root, model="qwen3:1.7b", text="a,b\n1,2\n"):
    folder = kept.folder(Profile(recordings=str(root)), "guard", model)
    with kept.recording(folder):
        (folder / "replies").mkdir(exist_ok=True)
        (folder / "replies/scores.csv").write_text(text)
    return folder


def test_models_whose_names_look_alike_have_folders_of_their_own(tmp_path):
    folders = [recorded(tmp_path, name) for name in ("a/bot", "b/bot", "..", "../..", "bot")]
    assert sorted(folders) == kept.found(Profile(recordings=str(tmp_path)), "guard")


@pytest.mark.parametrize("changed", [False, True])
def test_a_recording_that_was_stopped_is_listed_only_if_it_is_as_it_was(tmp_path, changed):
    folder = recorded(tmp_path)
    with pytest.raises(KeyboardInterrupt), kept.recording(folder):
        if changed:
            (folder / "half.csv").touch()
        raise KeyboardInterrupt
    assert kept.found(Profile(recordings=str(tmp_path)), "guard") == [folder][changed:]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_text("a,b\n1,"), "scores.csv: this file has changed"),
        (lambda path: path.unlink(), "scores.csv: this file is missing"),
        (lambda path: path.with_name("more.csv").touch(), "more.csv: this file was not there"),
        (lambda path: (path.parents[1] / kept.SEAL).write_text("{"), "checksums.json.*JSON"),
        (lambda path: (path.parents[1] / kept.SEAL).unlink(), "no model's folder"),
    ],
)
def test_a_damaged_recording_is_refused_by_name(tmp_path, damage, cause):
    folder = recorded(tmp_path)
    damage(folder / "replies/scores.csv")
    with pytest.raises(InputError, match=cause):
        kept.handed_over(folder.parent)


def test_a_copy_by_way_of_another_system_is_added_once_and_replaces_nothing(tmp_path):
    theirs, profile = recorded(tmp_path / "theirs"), Profile(recordings=str(tmp_path / "mine"))
    (theirs / ".DS_Store").touch()
    (theirs / "replies/scores.csv").write_bytes(b"a,b\r\n1,2\r\n")
    for folder in kept.handed_over(theirs.parent) * 2:
        kept.add(folder, profile)
    assert len(kept.found(profile, "guard")) == 1
    with pytest.raises(InputError, match="another recording is already"):
        kept.add(recorded(tmp_path / "others", text="other"), profile)
