"""What both services need: settings, the collection, embedding, lexical terms, anchors and MCP serving."""

__version__ = "0.1.0"
