"""One recipe a file, and what the recipes share."""
