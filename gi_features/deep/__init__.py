"""Pretrained networks, the training loop and export. Only this package imports torch."""

import os

# Torch reads this when it makes its first tensor. Without huge pages, fine-tuning on a CPU spends
# half its time in page faults, as each step maps gigabytes of activations anew.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
