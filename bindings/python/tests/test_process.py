"""The interpreter survives panics, interrupts and forks."""

import _thread
import multiprocessing
import signal
import sys
import threading
import time

import hectad
import pytest
from hectad import _progress
from hectad._bridge import Request


def test_a_panic_is_an_ordinary_exception(visits):
    with pytest.raises(RuntimeError, match="an internal error in hectad.*no command `nonsense`"):
        Request({}).send("nonsense")
    assert hectad.fit(visits).status == "interior"


def test_an_interrupt_stops_a_long_run(visits):
    # A shell's background job starts with interrupts ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.5, _thread.interrupt_main).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        hectad.study("published", replicates=100_000)
    assert time.monotonic() - start < 30
    assert hectad.fit(visits).status == "interior"


def test_progress_is_reported_and_may_raise():
    def stop(completed_count, total_count):
        raise LookupError(completed_count, total_count)

    with pytest.raises(LookupError) as raised:
        hectad.study("published", replicates=100_000, progress=stop)
    completed_count, total_count = raised.value.args
    assert 0 < completed_count < total_count


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(_progress, "_DISPLAY_DELAY_SECONDS", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with _progress.progress_counter("species") as show:
        show(3, 1200)
    assert ("\r3 of 1,200 species\r" in capsys.readouterr().err) == is_terminal


def test_unwritable_directory_raises_os_error(records, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OSError):
        hectad.analyse(records, out=tmp_path / "file/results")


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_can_analyse(records, analysis, tmp_path):
    records.to_csv(tmp_path / "records.csv", index=False)
    hectad.read_records(tmp_path / "records.csv")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        child = pool.apply_async(hectad.analyse, [tmp_path / "records.csv"]).get(60)
    assert child.species.equals(analysis.species)
