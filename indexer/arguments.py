"""Arguments that several of the indexer's tools share."""

from typing import Annotated

from pydantic import Field

from moorings_core.serving.arguments import Arguments

Budget = Annotated[int, Field(ge=100, le=200_000)]


class CheckoutArguments(Arguments):
    """The base of the arguments of a tool that reads one repo's code."""

    repo: str | None = Field(None, description='Name, id, remote URL or path; "*" for all. Default: the current one.')
