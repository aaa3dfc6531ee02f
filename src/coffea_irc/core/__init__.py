"""Jets, their one way in, and what every other layer needs."""
