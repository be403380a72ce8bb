"""Setting editors up to use Moorings, taking that back, and checking it."""
