"""One run of a notebook: where it reads, and where it writes."""

import gc
import io
import json
import os
import re
import sys
import traceback
import warnings
from base64 import b64encode
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython import get_ipython
from IPython.display import display
from tqdm import tqdm

from ordlib import plots
from ordlib._plumbing import parallel, project, spreadsheet
from ordlib._plumbing.text import as_list
from ordlib.notebook import parameters, prose, store
from ordlib.notes import Note
from ordlib.plots.style import plain_log_labels

_MISSING_GLYPH = r"Glyph \d+ .* missing from|Matplotlib currently does not support"
_FONT = Note(
    "The pictures' font lacks some characters of your labels, and draws boxes in their place. "
    "The tables have them in full.",
    "font-lacks-characters",
)


def start(name: str, *, svg: bool = False) -> "Run":
    """Set a notebook up. Call it in the cell that follows the parameters.

    It stops on a misspelt parameter, converts text such as ``NB,OPC`` or ``false`` to the type of
    the default, and sets the style of figures and tables. From here on, a complaint about the
    input is shown without its traceback, which ``%debug`` still has.

    Parameters
    ----------
    name : str
        The notebook's name, without ``.ipynb``.
    svg : bool
        Whether every figure is to be saved as SVG too. ``make run`` always does that.
    """
    shell = get_ipython()
    if shell is not None:
        shell.set_custom_exc((ValueError, OSError), _show_briefly)
        _freeze_imports()
        _settle_parameters(name, shell.user_ns)
    prose.verdicts.clear()
    plots.use_style()
    pd.set_option("display.html.use_mathjax", False)
    pd.set_option("display.max_rows", 120)
    pd.set_option("display.max_columns", 40)
    if os.environ.get("ORDLIB_TERMINAL"):
        parallel.progress_bar = partial(tqdm, ncols=80)
    warnings.formatwarning = partial(_new_warning, set())
    warnings.filterwarnings("ignore", _MISSING_GLYPH)  # `Run.show` says it once.
    run = Run(name)
    run.vectors |= svg
    return run


def _new_warning(given: set[str], message: Any, *_: Any, **__: Any) -> str:
    """Word a warning, unless it was given before. Reports are passed on, so it has no path."""
    line = f"Warning: {message}\n"
    if line in given:
        return ""
    given.add(line)
    return line


@cache
def _freeze_imports() -> None:
    """Keep the garbage collector from searching the libraries, which costs a second at exit."""
    gc.freeze()


def _settle_parameters(name: str, namespace: dict[str, Any]) -> None:
    defaults = parameters.shipped(name)
    namespace.update(parameters.injected(namespace["In"], namespace))
    parameters.refuse_near_misses(defaults, namespace["In"])
    namespace.update(parameters.typed(defaults, namespace))
    changed = [
        f"`{parameter}`"
        for parameter, default in defaults.items()
        if default is not None and repr(namespace.get(parameter, default)) != repr(default)
    ]
    if set(changed) - {"`n_jobs`"} and parameters.has_short_answer(name):
        prose.say(
            f"**This run changes {', '.join(changed)}.** A short answer above describes the "
            "default run; the conclusion describes this one."
        )


def _show_briefly(shell: Any, kind: type, error: Exception, trace: Any, tb_offset: Any) -> None:
    *_, (frame, _) = traceback.walk_tb(trace)
    ours = frame.f_globals.get("__name__", "").startswith(("ordlib", "__main__"))
    if ours or isinstance(error, OSError):
        vars(error)["_render_traceback_"] = lambda: [f"{kind.__name__}: {error}"]
    shell.showtraceback((kind, error, trace), tb_offset=tb_offset)


class Run:
    """The folders of one run of a notebook.

    A run reads the full-size results under ``data/results`` and writes to a new folder under
    ``runs``. Only with the environment variable ``ORDLIB_REPRODUCE``, which ``make reproduce``
    sets, does it recompute those results and rewrite them and ``figures``. With
    ``ORDLIB_RECOMPUTE``, which ``make run`` sets, it recomputes them into its own folder.

    Attributes
    ----------
    notes : list of Note
        What went amiss in drawing.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.root = project.root()
        own = self.root / "data"
        self.data = own if (own / "published").is_dir() else project.home() / "data"
        self.reproducing = bool(os.environ.get("ORDLIB_REPRODUCE"))
        self.vectors = bool(os.environ.get("ORDLIB_RECOMPUTE"))
        self.notes: list[Note] = []

    @cached_property
    def folder(self) -> Path:
        """The folder of this run alone, made on first use."""
        return project.run_folder(self.root, self.name)

    def make_room(self, file: str) -> None:
        """Go on in a new folder, if this file would replace one of a finished report."""
        if (self.folder / "summary.json").exists() and (self.folder / file).exists():
            del self.folder

    def workers(self, n_jobs: int, checkpoint: str = "", scheduler: str = "") -> dict[str, Any]:
        """Return the arguments that say where repeats run, and where finished ones are kept."""
        kept = self.root / Path(checkpoint).expanduser() if checkpoint else None
        return {"n_jobs": n_jobs, "checkpoint": kept, "scheduler": scheduler or None}

    def path(self, given: str) -> Path:
        """Find a user's file, named from the current folder or from the project's."""
        path = Path(given).expanduser()
        file = path.parent / path.name.split("#")[0]  # Without a worksheet's name.
        return path if file.exists() or not (self.root / file).exists() else self.root / path

    def paths(self, given: str | list[str]) -> list[Path]:
        """Find none, one or several files: a list, or names with commas between them."""
        single = isinstance(given, str) and self.path(given).is_file()
        return [self.path(str(name)) for name in ([given] if single else as_list(given))]

    def published(self, name: str) -> pd.DataFrame:
        """Return a table of a source's own figures, from ``data/published``."""
        return pd.read_csv(self.data / "published" / f"{name}.csv")

    def stored(
        self, name: str, compute: Callable[..., Any], /, available: bool = True, **settings: Any
    ) -> Any:
        """Return ``compute(**settings)``, from the store if it was made with these settings.

        Parameters
        ----------
        name : str
            The result's name, or ``"notebook/name"`` for one that another notebook stores.
        compute : callable
            Returns a Study or a DataFrame. A named index comes back as columns.
        available : bool
            False if the data that `compute` needs are not on this machine. ``make reproduce``
            then keeps the stored result.
        **settings
            Everything that the result depends on, as plain values. If a cohort's
            ``fingerprint`` is among them, a table keeps them in its ``attrs``, for the report.
        """
        owner, _, name = name.rpartition("/")
        kept = self.data / "results" / (owner or self.name) / name
        own = available and owner in ("", self.name)
        renew = own and self.reproducing
        afresh = renew or (own and bool(os.environ.get("ORDLIB_RECOMPUTE")))
        afresh = afresh or store.was_reshaped(self.name, compute)
        described = json.loads(json.dumps(settings, default=_plain))
        if not afresh and store.settings_of(kept) == described:
            if self.reproducing and not available:
                print(f"Kept the stored {name}: its cohort is not here.", file=sys.stderr)
            return store.load(kept)
        result = compute(**settings)
        if not renew:
            self.make_room(f"results/{name}.json")
        stem = kept if renew else self.folder / "results" / name
        store.save(stem, result, described)
        # A table is read back, so that a fresh one and a stored one have the same digits and types.
        return store.load(stem) if renew or isinstance(result, pd.DataFrame) else result

    def show(self, name: str, *, alt: str = "") -> None:
        """Save the current figure under this name, and show it.

        Parameters
        ----------
        name : str
            The file's name, without its ending.
        alt : str
            What the figure shows, for a reader who cannot see it.
        """
        if not self.reproducing:
            self.make_room(f"figures/{name}.png")
        folder = self.root / "figures" / self.name if self.reproducing else self.folder / "figures"
        folder.mkdir(parents=True, exist_ok=True)
        figure, file = plt.gcf(), folder / f"{name}.png"
        plain_log_labels(figure)
        with warnings.catch_warnings(record=True) as raised:
            warnings.filterwarnings("always", _MISSING_GLYPH)
            figure.savefig(file)
        figure.set_layout_engine("none")  # Saving has laid it out, which is slow.
        picture = io.BytesIO()
        if self.reproducing:  # A tracked notebook holds a smaller copy.
            figure.savefig(picture, dpi="figure")
        elif self.vectors:
            figure.savefig(folder / f"{name}.svg")
        details = {"alt": alt or name.replace("_", " "), "width": round(figure.bbox.width)}
        png = picture.getvalue() or file.read_bytes()
        shown = {"image/png": b64encode(png).decode(), "text/plain": repr(figure)}
        display(shown, metadata={"image/png": details}, raw=True)
        plt.close(figure)
        for warning in raised:
            if not re.match(_MISSING_GLYPH, str(warning.message)):
                warnings.warn(warning.message, stacklevel=2)
            elif _FONT not in self.notes:
                self.notes.append(_FONT)
                prose.say(f"*{_FONT}*")

    def export(self, name: str, table: pd.DataFrame) -> None:
        """Write a table to this run's folder as CSV that is safe to open in a spreadsheet."""
        self.make_room(f"{name}.csv")
        spreadsheet.write_table(table, self.folder / f"{name}.csv")


def _plain(setting: Any) -> Any:
    """Describe a setting that JSON does not know: an array, or a user's own estimator."""
    return setting.tolist() if hasattr(setting, "tolist") else repr(setting)
