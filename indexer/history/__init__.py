"""What git knows: the commits as points, and the commits that changed a symbol."""
