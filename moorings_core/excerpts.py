"""Shortening a text. It imports nothing, so that the hook can use it."""


def ends(text: str, characters: int, gap: str) -> str:
    """So many characters, half from each end."""
    return text if len(text) <= characters else text[: characters // 2] + gap + text[-characters // 2 :]
