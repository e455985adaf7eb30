"""Independent tasks on this machine's cores or on a Dask cluster, with a progress bar."""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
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
    calls = [partial(_call, index, item) for index, item in enumerate(items)]
    if scheduler:
        arriving = _on_cluster(calls, job, scheduler)
    else:
        n_workers = local_workers(n_jobs, len(calls))
        workers = Parallel(n_workers, return_as="generator_unordered", batch_size=1)
        arriving = workers(delayed(call)(job) for call in calls)
    with (
        closing(arriving),  # An interrupt between two results stops the workers too.
        progress_bar(total=len(items), desc=progress, disable=not progress, smoothing=0.1) as bar,
    ):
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


def _call(index: int, item: Any, job: _Job) -> tuple[int, Any]:
    with ThreadpoolController().limit(limits=1):
        return index, job.function(item, *job.shared)


def _on_cluster(calls: list[Any], job: _Job, scheduler: str) -> Generator[Any, None, None]:
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise ValueError(
            "`scheduler` needs Dask. In the project's folder: pip install '.[distributed]'"
        ) from error
    with Client(scheduler) as client, ExitStack() as stack:
        if client.amm.running():  # It would drop a worker's copy of the job between two tasks.
            client.amm.stop()
            stack.callback(client.amm.start)
        sent = client.scatter(job, broadcast=True, hash=False)
        for future in as_completed([client.submit(call, sent, pure=False) for call in calls]):
            yield future.result()
