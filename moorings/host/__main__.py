"""A background owner. Worker processes import this module too, so it imports nothing until it runs."""

if __name__ == "__main__":
    import gc
    import sys

    # An editor is waiting. Importing makes very many objects and no garbage, and defines models that are never used.
    gc.set_threshold(100_000)
    from pydantic import BaseModel

    BaseModel.model_config["defer_build"] = True

    from moorings.host.background import run_in_background
    from moorings_core.errors import MooringsError

    try:
        run_in_background()
    except MooringsError as error:
        sys.exit(str(error))  # the client that started this process shows the log's last line
