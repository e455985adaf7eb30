"""Running an experiment's tasks: on cores or a cluster, and resuming from a checkpoint."""

import contextlib
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ordlib._plumbing import archive, parallel
from ordlib.protocol import checks
from ordlib.protocol.checkpoint import _key
from ordlib.protocol.experiment import Arrays, Experiment
from ordlib.ranking import rank

Task = Callable[[int, Experiment], Arrays]


@dataclass(frozen=True)
class Runner:
    """Where tasks run and are kept. No result depends on it. See `ordlib.compare`."""

    n_jobs: int
    scheduler: str | None
    checkpoint: str | os.PathLike[str] | None
    progress: bool

    def run(self, title: str, task: Task, n_tasks: int, experiment: Experiment) -> list[Arrays]:
        """Return the result of each numbered task. Only those not in the checkpoint are run."""
        n_workers = parallel.local_workers(self.n_jobs, n_tasks, self.scheduler)
        n_samples = len(experiment.data.codes)
        checks.memory(experiment.estimators, n_samples, experiment.outer_folds, n_workers)

        folder = self._folder(task, experiment)
        results = _finished(folder, n_tasks) if folder else {}
        if results and self.progress:
            print(
                f"{title}: {len(results)} of {n_tasks} came from the checkpoint.", file=sys.stderr
            )

        def keep(number: int, arrays: Arrays) -> None:
            results[number] = arrays
            if folder:
                archive.write(folder / f"{number}.zip", "checkpoint", {}, arrays)

        with parallel.announcing_compilation(self.progress):
            rank([[0.0], [1.0]], [0, 1])  # One solver compiles here, where it is noticed.
            parallel.run(
                task,
                [number for number in range(n_tasks) if number not in results],
                experiment,
                n_jobs=self.n_jobs,
                scheduler=self.scheduler,
                progress=title if self.progress else None,
                done=keep,
            )
        return [results[number] for number in range(n_tasks)]

    def _folder(self, task: Task, experiment: Experiment) -> Path | None:
        """Make the checkpoint's subfolder for these data, settings and code."""
        if not self.checkpoint:
            return None
        key = _key([task, experiment.fingerprint, experiment.settings()])
        if not key:
            return None
        folder = Path(self.checkpoint).expanduser() / key
        folder.mkdir(parents=True, exist_ok=True)
        return folder


def _finished(folder: Path, n_tasks: int) -> dict[int, Arrays]:
    results = {}
    for number in range(n_tasks):
        with contextlib.suppress(FileNotFoundError, ValueError):  # A damaged one is done again.
            results[number] = archive.read(folder / f"{number}.zip", "checkpoint")[1]
    return results
