"""The front door: the command line, the process that hosts the services, editor set-up and the dashboard."""
