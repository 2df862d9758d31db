"""scikit-learn estimators over feature matrices."""
