"""What the columns and cells of any table mean: customary names, ids, numbers and times."""
