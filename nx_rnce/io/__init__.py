"""Reading graphs and node data, and the file formats of vectors. All input is checked here."""
