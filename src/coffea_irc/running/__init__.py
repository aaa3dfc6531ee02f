"""Running a measurement over files, on coffea's executors."""
