"""Failures whose message is meant for the user. Any other exception is a fault of ours."""


class MooringsError(Exception):
    """A failure for the user to read. The message names the cause and, where there is one, the remedy."""


class UnavailableError(MooringsError):
    """A part that we depend on is away. Trying again later may work."""


class InputRefusedError(UnavailableError):
    """A model's server refused what it was sent. It may take less."""
