"""The documentation site: `python -m website` turns nbs/ into _docs/."""
