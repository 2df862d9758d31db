"""Descriptions of the public data sets, one JSON file each."""
