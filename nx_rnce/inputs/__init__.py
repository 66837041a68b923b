"""Graph objects, tables and files to a CSRGraph. All checking of input is here."""
