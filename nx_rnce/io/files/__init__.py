"""Files in: graphs and labels, as people save them."""
