"""Reading and writing files: tables, signal files and data sets as labs lay them out."""
