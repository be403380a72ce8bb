"""The tools' errors and warnings, which are written for agents, reworded for people.

A person has no tools and no arguments. An argument takes the label of its field, advice that a page has its own way to
follow is rewritten, and any other sentence that names a tool or an argument is left out.
"""

import re

_LABELS = {
    "information": "The text",
    "query": "The search",
    "id": "The memory",
    "ids": "The selection",
    "source": "The memory",
    "target": "The other memory",
    "expires_at": "Expires after",
    "under": "Folder",
    "path_glob": "Only paths",
    "not_glob": "No paths",
}
"""Other arguments are labelled by their names."""

_ARGUMENT = re.compile(r"(?:^|(?<=\. ))(?:'([a-z_]+)(?:\.\w+)*'|metadata\.(\w+)|(since|until|workspace)(?= must))")
_REWRITES = [
    (re.compile(pattern), wording)
    for pattern, wording in (
        (r"^(?:[a-z]+_[a-z]+) met an internal error", "Moorings met an internal error"),
        (r"^.+ needs a token that may write, .*", "Your token is read-only, so it cannot change anything."),
        (r"^.+ needs an admin's token, .*", "That needs an admin's token."),
        (
            r"could not be loaded: Could not load model \S+ from any source\.",
            "could not be downloaded. That needs the network once, and is tried again by itself.",
        ),
        (r"^There is no tool .*", "The other service cannot do that. Upgrade both to the same version."),
        (r"^'cursor' must be .*", "That place in the list is no longer valid. Start again from the first page."),
        (r"^The (?:reply|page) was cut to fit budget_tokens\..*", "Not all is shown. Narrow the search to see more."),
        (r"Raise budget_tokens or narrow the search\.", "Narrow the search to see them."),
        (r"Raise [\w ]+, or narrow with under or path_glob\.", "Narrow the search to see them."),
        (r"(?<=narrow the search) with under or path_glob", " to a folder"),
        (r"Settle these, or raise limit and budget_tokens\.", "Settle these to see them."),
        (r"Qualify (?:it|the symbol), or give `path`(?: or `under`)?\.|Lower the depth or name types\.", ""),
        (r"See index_status\.", "The Index page lists them."),
        (r"Restore it with memory_update first\.", "Restore it first."),
        (r'use match="regex"', "choose Regex"),
        (r'use match="literal"', "choose Literal"),
        (r'match="literal" lists them all', "A literal search lists them all"),
        (r'context_search with match="literal" lists all', "A literal search lists them all"),
        (r'only with match="auto"', "only by meaning, not by a literal or regex search"),
        (r"^Say which repo this belongs to, or \"\*\" for all", "Choose the repo that this belongs to"),
        (r"only in 'information'\. Metadata is public", "only in a memory's text. The other fields are public"),
        (r"^You reported no outcome under that 'report_id', so there is none", "There is no such outcome"),
        (r"^Its expires_at has passed", "It has expired"),
        (r"^keep_both takes the two ids of a pair", "Choose the two memories of a pair"),
        (r"^Each of metadata\.tags", "Each tag"),
        (r"is required and cannot be empty", "cannot be empty"),
        (r"(?<='): (?:Input|String|List|Value) should\b", " should"),
        (r"\bunder=(?=['\"])", "the folder "),
        (r"\blanguage=(?=['\"])", "the language "),
        (r"\bpath_glob=(?=['\"\[])", "the pattern "),
        (r"\bnot_glob=(?=['\"\[])", "the exclusion "),
    )
]
_TOOLS = (
    "memory_(?:store|store_batch|find|update|delete|outcome|get|list|link|unlink|related|context|review|status|curate"
    "|merge|history|retention|workspaces|identities)|context_search|symbol_graph|repo_map|index_(?:status|repo)"
    "|discover_tools|call_tool"
)
_FOR_AGENTS = re.compile(
    rf"(?<![\w/.:'\"-])(?:{_TOOLS}|budget_tokens|next_cursor|dedup_mode|per_path)(?![\w/'\"-]|\.\w)"
    r"|'(?:metadata|dedup_mode)'|`(?:limit|under|path)`|\b(?:Pass \w+=|Use mode '|Call again\b)"
)
"""Within a path or quotes, such a name is the user's own."""
_SENTENCE = re.compile(r"""(?:(?<!\w)'[^']*'(?!\w)|[^.]|\.(?! |$))+\.?""")


def for_people(message: object) -> str:
    """A tool's error or warning in words that a person at a page can act on."""
    text = re.sub(r"^[a-z]+(?:_[a-z]+)+: ", "", str(message))
    for pattern, wording in _REWRITES:
        text = pattern.sub(wording, text)
    sentences = (sentence.strip() for sentence in _SENTENCE.findall(_ARGUMENT.sub(_label, text)))
    kept = [sentence for sentence in sentences if sentence and not _FOR_AGENTS.search(sentence)]
    return " ".join(kept) or "That could not be done in full."


def _label(match: re.Match[str]) -> str:
    name = next(filter(None, match.groups()))
    return _LABELS.get(name, name.replace("_", " ").capitalize())
