"""What use teaches about a memory: outcomes, recalls and decay."""
