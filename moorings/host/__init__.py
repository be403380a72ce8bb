"""The process that hosts the services: `moorings serve`, or a background owner."""
