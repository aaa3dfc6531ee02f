"""One module per file format, each of which ends in clean jets."""
