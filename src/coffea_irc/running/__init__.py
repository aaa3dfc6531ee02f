"""Running a measurement over files with coffea's Runner."""
