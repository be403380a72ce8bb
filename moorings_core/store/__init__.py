"""The store: one small protocol, with an adapter for embedded Qdrant and one for a server."""
