"""The commands, by module. Each module has `register(app)`, and imports what is heavy only when a command runs."""

from importlib import import_module

from cyclopts import App

from moorings_core import __version__

COMMAND_MODULES = [
    "code",
    "graph",
    "memory",
    "review",
    "project",
    "capture",
    "backup",
    "sync",
    "repos",
    "tokens",
    "processes",
    "setup",
    "ui",
]


def build() -> App:
    app = App(
        name="moorings",
        version=__version__,
        help="Code search and team memory for coding agents.\n\nEvery command takes `--env-file FILE` for settings.",
        result_action="return_none",
    )
    for name in COMMAND_MODULES:
        import_module(f"moorings.cli.{name}").register(app)
    return app


def run(arguments: list[str]) -> None:
    build()(arguments)
