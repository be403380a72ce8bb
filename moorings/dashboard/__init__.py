"""The dashboard: pages rendered on the server from the replies of the tools."""
