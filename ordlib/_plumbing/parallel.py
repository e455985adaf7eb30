"""Independent tasks on this machine's cores or on a Dask cluster, with a progress bar."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from numba.core import event
from threadpoolctl import ThreadpoolController
from tqdm.auto import tqdm

__all__ = ["run"]

#: A widget in a notebook, and text elsewhere.
progress_bar: Callable[..., Any] = tqdm


def run(
    function: Callable[..., Any],
    items: Iterable[Any],
    *shared: Any,
    n_jobs: int = -1,
    scheduler: str | None = None,
    progress: str | None = None,
    done: Callable[[Any, Any], None] | None = None,
) -> list[Any]:
    """Return ``[function(item, *shared) for item in items]``, computed in parallel.

    Every call runs on one thread, wherever it runs, so results do not depend on the workers.

    Parameters
    ----------
    function : callable
        The task.
    items : iterable
        What differs between tasks.
    *shared
        What they have in common. Local workers map large arrays from one copy; each worker of a
        cluster is sent them once.
    n_jobs : int
        The number of local processes; -1 is one for each core.
    scheduler : str, optional
        The address of a Dask scheduler, to use in place of local processes.
    progress : str, optional
        The title of a progress bar. None shows no bar.
    done : callable, optional
        Called here with each item and its result as soon as that arrives.
    """
    items = list(items)
    results: list[Any] = [None] * len(items)
    if not items:
        return results
    job = _Job(function, shared)
    with (
        _workers(local_workers(n_jobs, len(items), scheduler), scheduler, job),
        progress_bar(total=len(items), desc=progress, disable=not progress, smoothing=0.1) as bar,
    ):
        tasks = (delayed(_call)(job, *numbered) for numbered in enumerate(items))
        arriving = Parallel(return_as="generator_unordered", batch_size=1)(tasks)
        with closing(arriving):  # An interrupt between two results stops the workers too.
            for index, result in arriving:
                results[index] = result
                if done is not None:
                    done(items[index], result)
                bar.update()
    return results


def local_workers(n_jobs: int, n_tasks: int, scheduler: str | None = None) -> int:
    """Return how many processes of this machine `run` will use."""
    if not isinstance(n_jobs, Integral | None) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of processes, or -1 for all; not {n_jobs!r}.")
    return 0 if scheduler else min(effective_n_jobs(n_jobs), n_tasks)


@contextmanager
def announcing_compilation(wanted: bool = True) -> Iterator[None]:
    """Say so, once in a process, if a solver has to be compiled inside this block."""
    with event.install_listener("numba:compile", _Notice(wanted)):
        yield


class _Notice(event.Listener):
    given = False

    def __init__(self, wanted: bool) -> None:
        self.wanted = wanted

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("ordlib.")
        if ours and self.wanted and not _Notice.given:
            _Notice.given = True
            notice = "Compiling the solvers. This takes up to a minute, and only the first time."
            print(notice, file=sys.stderr, flush=True)

    def on_end(self, _: Any) -> None:
        pass


@dataclass(eq=False)
class _Job:
    """All that tasks share, as one object, which a cluster's workers each receive once."""

    function: Callable[..., Any]
    shared: tuple[Any, ...]


def _call(job: _Job, index: int, item: Any) -> tuple[int, Any]:
    with ThreadpoolController().limit(limits=1):
        return index, job.function(item, *job.shared)


@contextmanager
def _workers(n_jobs: int, scheduler: str | None, job: _Job) -> Iterator[None]:
    with ExitStack() as stack:
        if not scheduler:
            stack.enter_context(parallel_config(n_jobs=n_jobs))
        else:
            try:
                from distributed import Client
            except ImportError as error:
                raise ValueError(
                    "`scheduler` needs Dask. In the project's folder: pip install '.[distributed]'"
                ) from error
            manager = stack.enter_context(Client(scheduler)).amm
            if manager.running():  # It would drop a worker's copy of the job between two tasks.
                manager.stop()
                stack.callback(manager.start)
            stack.enter_context(_dask_config(job))
        yield


def _dask_config(job: _Job) -> Any:
    try:
        from joblib._dask import DaskDistributedBackend
    except ImportError:  # The name is private. Without it, a cluster of one thread goes unused.
        return parallel_config("dask", n_jobs=-1, scatter=[job])

    class Cluster(DaskDistributedBackend):
        def effective_n_jobs(self, n_jobs: int) -> int:
            return max(super().effective_n_jobs(n_jobs), 2)  # At 1, joblib stays at home.

    return parallel_config(Cluster(scatter=[job]), n_jobs=-1)
