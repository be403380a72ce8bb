# The team stack.
