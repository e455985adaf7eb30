"""The numerical cores of the classifiers, most of them compiled."""
