"""Checkpoints and clusters, with real processes that really die."""

import os
import re
import subprocess
import sys
import threading
import time
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

import cloudpickle
import dask
import numba
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import LocalCluster

import ordlib
from ordlib._plumbing import parallel
from ordlib.datasets.simulated import expression_like
from ordlib.protocol.checkpoint import _key

COHORT = expression_like([12] * 3, 100)
compare = partial(ordlib.compare, classifiers=["NB", "OPC"], n_jobs=1, progress=False)
SCRIPT = """
import sys, ordlib
from ordlib.datasets.simulated import expression_like
cohort = expression_like([12] * 3, 100)
ordlib.compare(cohort, ["NB", "OPC"], repeats=100_000, n_jobs=1, checkpoint=sys.argv[1])
"""


def stamps(folder):
    return {file: file.stat().st_mtime_ns for file in folder.glob("*/*.zip")}


def test_a_killed_run_resumes_with_only_what_is_missing(tmp_path):
    with subprocess.Popen([sys.executable, "-c", SCRIPT, tmp_path]) as process:
        while len(stamps(tmp_path)) < 3 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    kept = stamps(tmp_path)
    assert len(kept) >= 3
    damaged = min(kept)
    damaged.write_bytes(b"half")
    repeats = len(kept) + 2
    resumed = compare(COHORT, repeats=repeats, checkpoint=tmp_path)
    pd.testing.assert_frame_equal(resumed.predictions, compare(COHORT, repeats=repeats).predictions)
    now = stamps(tmp_path)
    assert len(now) == repeats
    assert [file for file in kept if now[file] != kept[file]] == [damaged]


def test_other_data_settings_or_code_never_reuse_results(tmp_path):
    changed = COHORT.expression.copy()
    changed.iloc[0, 0] += 1e-9
    variations = [
        {},
        {"cohort": ordlib.Cohort(changed, COHORT.labels)},
        {"cohort": ordlib.Cohort(COHORT.expression, COHORT.labels, groups=np.arange(36) // 2)},
        {"seed": 1},
        {"costs": "quadratic"},
        {"max_features": 3},
        {"classifiers": {"POLR": ordlib.classifiers.make("POLR", alpha=1)}},
        {"classifiers": {"POLR": ordlib.classifiers.make("POLR", alpha=2)}},
        {"rankings": {"own": lambda X, codes: X.var(0)}},
        {"rankings": {"own": lambda X, codes: X.mean(0)}},
    ]
    for options in variations * 2:
        compare(**{"cohort": COHORT} | options, repeats=1, checkpoint=tmp_path)
    assert len(stamps(tmp_path)) == len(variations)


def test_a_resumed_run_says_how_much_it_found(tmp_path, capsys):
    for repeats in 2, 3:
        compare(COHORT, repeats=repeats, checkpoint=tmp_path, progress=True)
    assert re.findall(".*checkpoint.*", capsys.readouterr().err) == [
        "Repeats: 2 of 3 came from the checkpoint."
    ]


OWN_CODE = """
import functools
from sklearn.naive_bayes import GaussianNB
GENES, WORDS = [0, 1], {"a", "b", "c"}
@functools.cache
def power(): return 1
def spread(X): return X.var(0) ** power()
def ranking(X, codes): return [spread(X)[i] + (i in GENES) + len(WORDS) for i in range(X.shape[1])]
class Base(GaussianNB):
    shift: int = 1
class Mine(Base):
    def predict(self, X): return super().predict(X + self.shift)
"""


@pytest.mark.parametrize("name", ["__main__", "my_methods"])
def test_any_edit_of_a_user_s_code_is_noticed_and_a_new_kernel_is_not(name, tmp_path, monkeypatch):
    def run(code, cell):
        monkeypatch.setitem(sys.modules, name, module := ModuleType(name))
        module.__file__ = str(tmp_path / f"{name}.py")
        exec(compile(code, cell, "exec"), vars(module))
        own = {"classifiers": module.Mine(), "rankings": module.ranking, "checkpoint": tmp_path}
        compare(COHORT, **own, repeats=1, outer_folds=2, inner_folds=2, max_features=1)
        return len(stamps(tmp_path))

    assert run(OWN_CODE, "cell 1") == run("\n" + OWN_CODE, "cell 2") == 1
    edits = [("[0, 1]", "[0, 2]"), ("var(0)", "std(0)"), ("int = 1", "int = 2"), ('"c"', '"d"')]
    edits.append(("return 1", "return 2"))
    assert [run(OWN_CODE.replace(*edit), "cell 1") for edit in edits] == [2, 3, 4, 5, 6]


def test_a_package_installed_outside_site_packages_counts_by_its_version(tmp_path, monkeypatch):
    code = "import threading\nLOCK = threading.Lock()\ndef ranking(X, y): return LOCK.locked()\n"
    for name in "installed", "installed_by_hand":
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text(code)
    (tmp_path / "installed-1.dist-info").mkdir()
    (tmp_path / "installed-1.dist-info" / "RECORD").write_text("installed/__init__.py,,\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert _key(import_module("installed").ranking)
    with pytest.warns(UserWarning, match="checkpoint is not used"):  # The user's is read whole.
        assert not _key(import_module("installed_by_hand").ranking)
    monkeypatch.setattr(cloudpickle.cloudpickle, "__file__", str(tmp_path / "cloudpickle.py"))
    assert _key(lambda X, y: X.var(0))


@pytest.mark.filterwarnings("ignore:.*tasks")
def test_an_interrupt_between_two_results_stops_the_workers():
    workers = []

    def task(seconds):
        time.sleep(seconds)
        return os.getpid()

    def interrupt(_, worker):
        workers.append(psutil.Process(worker))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as raised:  # It keeps the frames alive, as a kernel does.
        parallel.run(task, [0, 60, 60], n_jobs=2, done=interrupt)
    assert raised.traceback
    assert not psutil.wait_procs(workers, timeout=30)[1]


def test_what_cannot_be_hashed_is_never_checkpointed(tmp_path):
    lock = threading.Lock()
    rankings = {"locked": lambda X, codes: X.var(0) + lock.locked()}
    with pytest.warns(UserWarning, match="checkpoint is not used"):
        compare(COHORT, rankings=rankings, repeats=1, checkpoint=tmp_path)
    assert not stamps(tmp_path)


def test_compiling_is_announced_once(monkeypatch, capsys):
    monkeypatch.setattr(parallel._Notice, "given", False)
    compare(COHORT, repeats=1)

    def solver(x):
        return x

    solver.__module__ = "ordlib.ranking"
    fresh = numba.njit(solver)
    for ranking, notices in ("basic", 0), (lambda X, _: X.var(0) * fresh(1) * fresh(1.0), 1):
        compare(COHORT, rankings=ranking, repeats=1, progress=True)
        assert capsys.readouterr().err.count("Compiling the solvers") == notices


@pytest.fixture(scope="module")
def scheduler():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    # Dask drops spare copies of data every two seconds. Here it tries all the time.
    eager = {"distributed.scheduler.active-memory-manager.interval": "1ms"}
    with dask.config.set(eager), LocalCluster(n_workers=2, **options) as cluster:
        yield cluster.scheduler_address


def test_a_cluster_of_one_thread_is_used():
    options = {"host": "127.0.0.1", "dashboard_address": None, "processes": False}
    with LocalCluster(n_workers=1, threads_per_worker=1, protocol="tcp", **options) as cluster:
        address = cluster.scheduler_address
        threads = parallel.run(lambda _: threading.get_ident(), range(3), scheduler=address)
    assert threading.get_ident() not in threads


def test_a_cluster_gives_the_local_results(scheduler):
    far, near = (compare(COHORT, repeats=4, scheduler=where) for where in (scheduler, None))
    pd.testing.assert_frame_equal(far.predictions, near.predictions)
    test = partial(ordlib.permutation_test, COHORT, permutations=5, n_jobs=1, progress=False)
    assert test(scheduler=scheduler).null.tolist() == test().null.tolist()


def test_a_task_that_fails_on_a_cluster_raises_its_own_error(scheduler):
    with pytest.raises(ZeroDivisionError):
        parallel.run(lambda number: 1 / number, range(3), scheduler=scheduler)
    assert parallel.run(len, [(len, "ab"), "abc"], scheduler=scheduler) == [2, 3]


def test_each_worker_receives_the_shared_data_once(scheduler, tmp_path):
    def arrive(folder):
        with Path(folder, str(os.getpid())).open("a") as log:
            log.write("x")
        return Matrix()

    class Matrix:
        def __reduce__(self):
            return arrive, (str(tmp_path),)

    workers = parallel.run(lambda *_: os.getpid(), range(20), Matrix(), scheduler=scheduler)
    assert os.getpid() not in workers
    assert {(tmp_path / str(worker)).read_text() for worker in workers} == {"x"}


def test_a_worker_that_dies_loses_nothing(scheduler, tmp_path):
    fuse = tmp_path / "fuse"

    def variance(X, codes):
        try:
            fuse.unlink()
        except FileNotFoundError:
            return X.var(0)
        os._exit(1)

    options = {"rankings": {"variance": variance}, "repeats": 6}
    expected = compare(COHORT, **options).predictions
    fuse.touch()
    study = compare(COHORT, **options, scheduler=scheduler)
    assert not fuse.exists()
    pd.testing.assert_frame_equal(study.predictions, expected)
