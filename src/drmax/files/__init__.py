"""Problem files, the tables and graphs that they name, and the files that results are written to."""
