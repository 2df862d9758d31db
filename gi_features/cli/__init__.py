"""The gi-features command: arguments and printing only."""
