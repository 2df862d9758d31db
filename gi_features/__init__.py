"""Fast engineered features and honest classifiers for gastrointestinal endoscopy images."""

import lazy_loader

__version__ = "0.1.0"

# The public names stand in __init__.pyi; each is imported when first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
