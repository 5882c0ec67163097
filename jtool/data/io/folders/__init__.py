"""Which folders are tools, and which files are their cuts."""
