"""The command line: ``python -m ordlib init FOLDER``."""

import argparse
from pathlib import Path

from ordlib._plumbing import project


def main() -> None:
    """Copy the notebooks and their data into a folder, overwriting nothing."""
    parser = argparse.ArgumentParser(prog="python -m ordlib", description=main.__doc__)
    parser.add_argument("command", choices=["init"])
    parser.add_argument("folder", type=Path, help="made if it does not exist")
    folder = parser.parse_args().folder
    try:
        written, kept = project.copy_to(folder)
    except OSError as error:
        parser.exit(1, f"Cannot write to {folder}: {error.strerror}.\n")
    print(f"Wrote {len(written)} files to {folder}; left {len(kept)} existing ones as they were.")
    print("In that folder, run: papermill notebooks/00_run_a_study.ipynb out.ipynb -p repeats 2")


if __name__ == "__main__":
    main()
