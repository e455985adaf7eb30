"""The commands and their options. A notebook's options come from its parameter cell."""

import argparse
import ast
import difflib
import io
import json
import signal
import sys
import tokenize
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from ordlib._plumbing import project
from ordlib.cli import commands

NOTEBOOKS = {
    "study": "00_run_a_study",
    "grade": "11_grade_new_samples",
    "validate": "13_validate_elsewhere",
    "panel": "15_clinical_panel",
}
PURPOSES = {
    "study": "Test whether expression tells a cohort's grades apart, and save a model.",
    "grade": "Grade new samples with a saved or ready model.",
    "validate": "Test a model on other laboratories' cohorts.",
    "panel": "Find a few genes that do the job, with their formula.",
    "run": "Run any notebook, given by its name, number or path.",
    "batch": "Run a notebook on every combination of values, as in --seed 0 1.",
    "lab": "Open a copy of a notebook in JupyterLab.",
    "init": "Copy the notebooks, their data and example files into a folder.",
    "reproduce": "In a clone, recompute the saved notebooks with their results and figures.",
}


class Parameter(NamedTuple):
    """A line of a notebook's parameter cell."""

    name: str
    default: str
    comment: str


class Parser(argparse.ArgumentParser):
    """A parser whose errors are one message, without the long list of options."""

    def error(self, message: str) -> NoReturn:
        """Stop with the status that shells expect of wrong usage."""
        self.exit(2, f"{self.prog}: {message.rstrip('.')}. See: {self.prog} --help\n")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command that the arguments name. Bad input ends in one message and status 1."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    command = _top_parser().parse_args(words[:1] or ["--help"]).command
    # A scheduler ends a job with SIGTERM. The kernel and its workers must then stop too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _dispatch(command, words[1:])
    except (ValueError, OSError) as error:
        sys.exit(f"ordlib {command}: {error}")
    except KeyboardInterrupt:
        print(f"\nordlib {command}: stopped.", file=sys.stderr)
        sys.exit(128 + signal.SIGINT)


def parameters(notebook: Path) -> list[Parameter]:
    """Return a notebook's parameters, each with the comment that stands beside it."""
    cells = json.loads(notebook.read_bytes())["cells"]
    tagged = [cell for cell in cells if "parameters" in cell["metadata"].get("tags", [])]
    source = "\n".join("".join(cell["source"]) for cell in tagged)
    comments = {
        token.start[0]: token.string.lstrip("# ")
        for token in tokenize.generate_tokens(io.StringIO(source).readline)
        if token.type == tokenize.COMMENT
    }
    found = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Assign):
            lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
            comment = " ".join(comments[line] for line in lines if line in comments)
            found.append(Parameter(ast.unparse(node.targets[0]), _as_typed(node.value), comment))
    return found


def _as_typed(value: ast.expr) -> str:
    """Write a default as one would type it in a shell."""
    if isinstance(value, ast.List):
        return ",".join(map(_as_typed, value.elts))
    return str(value.value) if isinstance(value, ast.Constant) else ast.unparse(value)


def _top_parser() -> Parser:
    parser = Parser(
        "ordlib",
        description="Predict ordered grades from gene expression. Each run writes an HTML report.",
        epilog="For a command's options, type: ordlib COMMAND --help",
    )
    parser.add_argument("--version", action="version", version=f"ordlib {version('ordlib')}")
    choices = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for command, purpose in PURPOSES.items():
        choices.add_parser(command, help=purpose)
    return parser


def _dispatch(command: str, words: list[str]) -> None:
    parser = Parser(f"ordlib {command}", description=PURPOSES[command], allow_abbrev=False)
    if command == "init":
        parser.add_argument("folder", type=Path, help="It is made if it does not exist.")
        commands.init(parser.parse_args(words).folder)
    elif command == "lab":
        parser.add_argument("notebook", nargs="?", default=NOTEBOOKS["study"])
        commands.lab(parser.parse_args(words).notebook)
    elif command == "reproduce":
        parser.add_argument("notebooks", nargs="+")
        commands.reproduce(*parser.parse_args(words).notebooks)
    else:
        _run_notebook(command, parser, words)


def _run_notebook(command: str, parser: Parser, words: list[str]) -> None:
    if command in NOTEBOOKS:
        notebook = project.home() / "notebooks" / f"{NOTEBOOKS[command]}.ipynb"
        parser.usage = "%(prog)s [options]"
    else:
        named = words and not words[0].startswith("-")
        notebook = project.find_notebook(words.pop(0) if named else NOTEBOOKS["study"])
        parser.usage = "%(prog)s [NOTEBOOK] [options]"

    parser.add_argument(
        "--out", type=Path, metavar="FOLDER", help="For the results. Default: a new one in runs/"
    )
    if command != "batch":
        parser.add_argument(
            "--overwrite", action="store_true", help="Replace an earlier run's results there."
        )
    known = parameters(notebook)
    group = parser.add_argument_group(f"parameters of {notebook.stem}")
    for parameter in known:
        _add_option(group, parameter, several=command == "batch")

    options, unknown = parser.parse_known_args(words)
    names = [parameter.name for parameter in known]
    if unknown:
        parser.error(_about_unknown(unknown[0], names))
    given = {name: getattr(options, name) for name in names if getattr(options, name)}
    repeated = [name for name, values in given.items() if len(values) > 1]
    if repeated:
        parser.error(f"{_flag(repeated[0])} is given twice. Write a list once, with commas")
    values = {name: values[0] for name, values in given.items()}
    if command == "batch":
        commands.run_batch(notebook, values, options.out)
    else:
        commands.run(notebook, values, options.out, options.overwrite)


def _add_option(group: Any, parameter: Parameter, several: bool) -> None:
    sentence = parameter.comment
    if parameter.default:
        sentence += f" Default: {parameter.default}"
    shape: dict[str, Any] = {"metavar": "VALUE"}
    if several:
        shape["nargs"] = "+"
    elif parameter.default in ("True", "False"):
        shape = {"nargs": "?", "const": "true", "metavar": "true|false"}
    common = {"dest": parameter.name, "action": "append", **shape}
    group.add_argument(_flag(parameter.name), help=sentence.replace("%", "%%"), **common)
    if "_" in parameter.name:  # As the notebook and make spell it.
        group.add_argument(f"--{parameter.name}", help=argparse.SUPPRESS, **common)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _about_unknown(word: str, names: list[str]) -> str:
    typed, equals, value = word.partition("=")
    if equals and typed in names:  # Messages give their advice as Python and make take it.
        return f'On the command line, {word} is written {_flag(typed)} "{value}"'
    if not typed.startswith("-") and not equals:
        return f"{word!r} belongs to no option. Quote a value with spaces; part a list by commas"
    close = difflib.get_close_matches(typed.lstrip("-"), [*names, "out", "overwrite"], n=1)
    hint = f". The nearest is {_flag(close[0])}" if close else ""
    return f"There is no option {typed}{hint}"
