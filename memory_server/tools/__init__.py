"""The MCP tools: each validates, calls `Memories`, and shapes the reply."""
