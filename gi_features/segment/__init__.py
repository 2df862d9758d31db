"""Polyp segmentation."""
