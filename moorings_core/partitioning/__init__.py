"""Several collections behind one store, for MULTI_REPO_MODE."""
