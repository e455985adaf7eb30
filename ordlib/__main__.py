"""``python -m ordlib``, which is the same as the command ``ordlib``."""

from ordlib.cli.arguments import main

if __name__ == "__main__":
    main()
