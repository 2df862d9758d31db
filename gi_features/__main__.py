"""``python -m gi_features`` is the gi-features command."""

from gi_features.cli.main import main

if __name__ == "__main__":
    main()
