"""What both services need: settings, the collection, embedding, lexical terms, anchors and MCP serving.

Internal: programs use `moorings.Client`.
"""

__version__ = "0.1.0"
