"""Finding memories, and showing them."""
