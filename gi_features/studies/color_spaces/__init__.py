"""Which colour space suits a data set, for descriptors, a CNN or segmenters."""
