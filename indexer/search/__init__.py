"""A search, in order: `query`, `filters`, `signals`, `ranking`, `spans`, then `blend` and `reply`."""
