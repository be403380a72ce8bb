"""What a project has written down, and what one conversation hands to the next."""
