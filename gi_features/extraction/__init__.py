"""The descriptor registry, the feature extractor and its cache."""
