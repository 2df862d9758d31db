"""One file per descriptor family: an array-only kernel, then its checked front."""
