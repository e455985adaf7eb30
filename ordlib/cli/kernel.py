"""Execute a notebook in a kernel of this Python, whose traffic other users cannot read."""

import builtins
import logging
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path


def execute(notebook: Path, parameters: Mapping[str, str], folder: Path, mode: str) -> Path:
    """Run a notebook with its results going to `folder`, and return its executed copy there.

    `mode` is the environment variable that tells `ordlib.notebook.Run` what to recompute.

    Raises
    ------
    ValueError
        If a cell fails. A fault of the input comes as its message alone.
    """
    # nbformat would load this optional checker of addresses. It takes seconds, and is never used.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    import nbformat
    import papermill
    from nbclient.exceptions import DeadKernelError
    from traitlets.config import Config

    # The kernel inherits these. A text bar, unlike a widget, can be relayed to the terminal.
    os.environ.update({"ORDLIB_RUN": str(folder.resolve()), "ORDLIB_TERMINAL": "1", mode: "1"})
    logging.getLogger("papermill").setLevel(logging.CRITICAL)
    # After Ctrl-C, asyncio would log the abandoned cell with its traceback.
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)
    config = Config()
    config.KernelManager.transport_encryption = "required"
    config.KernelSpecManager.kernel_dirs = []  # A user's own "python3" may be another environment.
    try:
        executed = papermill.execute_notebook(
            nbformat.read(notebook, as_version=4),
            None,
            dict(parameters),
            kernel_name="python3",
            progress_bar=False,
            stderr_file=sys.stderr,
            extra_arguments=["--log-level=CRITICAL"],  # Its own shutdown can log an "ERROR".
            config=config,
        )
    except papermill.PapermillExecutionError as error:
        if _explains_itself(error.ename):
            raise ValueError(re.sub(r"^\[Errno \d+\] ", "", error.evalue)) from None
        raise ValueError(
            f"{notebook.stem} stopped in cell {error.exec_count}. {error.ename}: {error.evalue}"
        ) from None
    except DeadKernelError:
        raise ValueError("Python was killed, perhaps for lack of memory. Lower n_jobs.") from None
    nbformat.write(executed, folder / "report.ipynb")
    return folder / "report.ipynb"


def _explains_itself(error_name: str) -> bool:
    """Tell from an error's name, which is all that a kernel sends, whether the input was bad."""
    kind = getattr(builtins, error_name, Exception)
    return issubclass(kind, ValueError | OSError | MemoryError)
