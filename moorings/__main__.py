"""The `moorings` command. `mcp` and `hook` start here and import nothing heavy, because editors wait for them."""

import os
import sys

from moorings_core.errors import MooringsError


def main() -> None:
    arguments = sys.argv[1:]
    try:
        if arguments[:1] == ["hook"] and not {"-h", "--help"} & set(arguments):
            from moorings.hooks.process import run_hook

            run_hook(lambda: _prepare_hook(arguments))
        if (env_file := _take_option(arguments, "--env-file")) is not None:
            _load_env_file(env_file)
        if arguments[:1] == ["mcp"] and _is_plain(rest := arguments.copy()):
            from moorings.owner.bridge import run_bridge

            run_bridge(_take_option(rest, "--root"))
        else:
            from moorings.cli.app import run

            run(arguments)
    except MooringsError as error:
        sys.exit(f"moorings: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # as in `moorings search x | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _prepare_hook(arguments: list[str]) -> None:
    """Within the hook's time limit, where a mistake cannot give the exit status by which a hook blocks the user."""
    if (env_file := _take_option(arguments, "--env-file")) is not None:
        _load_env_file(env_file)
    if arguments[1:]:
        raise MooringsError(f"There is no option {arguments[1]}.")


def _is_plain(arguments: list[str]) -> bool:
    """Anything else, such as --help or a mistake, is for the full command line to answer."""
    rest = arguments.copy()
    _take_option(rest, "--root")
    return len(rest) == 1


def _take_option(arguments: list[str], name: str) -> str | None:
    for at, argument in enumerate(arguments):
        if argument == "--":
            break
        if argument.startswith(name + "="):
            return arguments.pop(at).partition("=")[2]
        if argument == name:
            if at + 1 == len(arguments):
                raise MooringsError(f"{name} needs a value.")
            del arguments[at]
            return arguments.pop(at)
    return None


def _load_env_file(path: str) -> None:
    """Into the environment, which wins over it, so that a background owner sees the same settings."""
    import io

    from dotenv.parser import parse_stream

    from moorings_core.text import read_text

    for binding in parse_stream(io.StringIO(read_text(path))):
        if binding.error:
            raise MooringsError(f"{path}, line {binding.original.line}: expected NAME=value.")
        if binding.key and binding.value and not os.environ.get(binding.key.upper()):
            os.environ[binding.key.upper()] = binding.value


if __name__ == "__main__":
    main()
