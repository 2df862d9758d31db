"""Pretrained networks, the training loop and export. Only this package imports torch."""
