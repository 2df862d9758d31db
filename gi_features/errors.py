"""The error that commands print without a traceback."""


class InputError(ValueError):
    """A file, array or setting cannot be used; the message names it and the cause."""
