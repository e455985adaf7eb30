"""The classifiers, as scikit-learn estimators, and the labels that name them."""
