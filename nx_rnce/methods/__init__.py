"""One short recipe a method, and the catalogue of them."""
