import errno
import os
import resource
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from jtool.errors import JtoolError
from jtool.paths import atomic
from jtool.runs.drafts import drafting
from jtool.training import checkpoints


def finish(folder, text="text", *, numbered=False, meanwhile=lambda: None):
    with drafting(folder, text, numbered=numbered) as draft:
        if not draft.complete:
            (draft.files / "parameters").mkdir()
            (draft.files / "parameters" / "file").write_text(text)
            (draft.files / "run.json").touch()
        meanwhile()
    return draft.folder


def held(folder):
    return (folder / "parameters" / "file").read_text()


def refusing(code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    return refuse


@contextmanager
def files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_draft_never_replaces_a_run(tmp_path):
    names = [finish(tmp_path / "run", text, numbered=True).name for text in "abc"]
    assert names == ["run", "run-2", "run-3"]
    with pytest.raises(JtoolError, match="not empty"):
        finish(tmp_path / "run", "d")
    assert [held(path) for path in sorted(tmp_path.iterdir())] == list("abc")


def test_a_number_that_is_taken_at_the_last_moment_is_passed_over(tmp_path, monkeypatch):
    def overtaken(source, target):
        monkeypatch.undo()
        finish(target, "other")
        source.rename(target)

    monkeypatch.setattr(Path, "rename", overtaken)
    assert finish(tmp_path / "run", "ours", numbered=True).name == "run-2"
    assert [held(path) for path in sorted(tmp_path.iterdir())] == ["other", "ours"]


def test_the_same_run_is_not_drafted_twice_at_once(tmp_path):
    same = {"folder": tmp_path / "run", "identity": "same", "numbered": False}
    with drafting(**same), pytest.raises(JtoolError, match="another process"), drafting(**same):
        pass


@pytest.mark.parametrize("kind", ["on Windows", "a mount point", "the current folder"])
def test_an_empty_folder_gets_the_run(kind, tmp_path, monkeypatch):
    out, rename = tmp_path / "run", Path.rename
    out.mkdir()

    def as_on_windows(source, target):
        return (refusing(errno.EEXIST) if target.exists() else rename)(source, target)

    if kind == "on Windows":
        monkeypatch.setattr(Path, "rename", as_on_windows)
    elif kind == "a mount point":
        rmdir, busy = Path.rmdir, refusing(errno.EBUSY)
        monkeypatch.setattr(Path, "rename", busy)
        monkeypatch.setattr(Path, "rmdir", lambda path: (busy if path == out else rmdir)(path))
    else:
        monkeypatch.chdir(out)
        out = Path()
    assert held(finish(out)) == "text"
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


@pytest.mark.parametrize("cause", ["not empty", "Permission denied", "No space left"])
def test_a_run_that_cannot_be_moved_is_kept(cause, tmp_path, monkeypatch):
    out = tmp_path / "run"
    out.mkdir()
    with monkeypatch.context() as patch:
        if cause == "Permission denied":
            patch.setattr(Path, "rename", refusing(errno.EACCES))
        elif cause == "No space left":
            patch.chdir(out)
            patch.setattr("shutil.copyfile", refusing(errno.ENOSPC))
        foreign = [out / "notes"] if cause == "not empty" else []
        with pytest.raises(JtoolError, match=f"finished.*{cause}") as error:
            finish(out, meanwhile=lambda: [path.touch() for path in foreign])
    (kept,) = tmp_path.glob(".run.*/files")
    assert str(kept) in str(error.value) and held(kept) == "text"
    assert list(out.glob("*")) == foreign
    with pytest.raises(KeyboardInterrupt), drafting(out, "text", numbered=False) as again:
        raise KeyboardInterrupt
    assert again.complete and held(kept) == "text"


@pytest.mark.parametrize("large", ["arrays", "their description"])
def test_a_full_disk_spares_the_last_checkpoint(large, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(checkpoints, "INTERVAL_S", 0)
    noise = np.random.default_rng(0).random(9000)
    state = [noise] if large == "arrays" else list(noise[:100])
    same = {"folder": tmp_path / "run", "identity": "same", "numbered": False}
    with pytest.raises(JtoolError, match=r"to .*run: File too large"), drafting(**same) as draft:
        checkpoint = checkpoints.Checkpoint(draft.checkpoints / "training")
        checkpoint.offer(state, {"loss": [0.5]})
        with files_of_at_most(12_000):
            checkpoint.offer([-a for a in state], {"loss": [0.5, 0.4]})
    assert not caplog.records
    assert [path.name for path in draft.checkpoints.glob("*/*")] == ["1"]
    restored, history = checkpoint.restore(state, {"loss": []})
    np.testing.assert_allclose(restored, state, rtol=1e-6)
    assert history == {"loss": [0.5]}


def test_a_full_disk_names_the_file(tmp_path):
    path = tmp_path / "result.json"
    with pytest.raises(OSError) as error, files_of_at_most(10), atomic(path) as partial:
        partial.write_text("more than ten bytes")
    assert error.value.filename == str(path)
