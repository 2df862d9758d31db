"""Whole experiments as short scripts that can be copied and changed."""
