"""The MCP tools: each validates, calls its caller's `Memories`, and shapes the reply."""
