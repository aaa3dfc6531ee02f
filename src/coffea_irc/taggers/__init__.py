"""Everything that turns jets into scores."""
