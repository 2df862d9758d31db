"""Studies that score many variants on the same splits."""
