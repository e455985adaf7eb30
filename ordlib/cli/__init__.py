"""The command line, which runs the notebooks.

``arguments`` reads the options, ``commands`` acts on them, ``kernel`` executes a notebook, and
``folders`` puts its results where they belong.
"""
