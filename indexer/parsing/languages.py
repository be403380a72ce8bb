"""Which language a file is in, and what users call each."""

import re

PROSE = frozenset({"markdown", "rst", "asciidoc", "org", "latex", "text"})
CONFIG = frozenset({"yaml", "json", "toml", "ini", "xml", "dockerfile", "make", "cmake", "terraform", "nix"})

_EXTENSIONS = {
    "python": "py pyi pyw",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts tsx mts cts",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "c": "c h",
    "cpp": "cpp cc cxx c++ hpp hh hxx h++ ipp inl tpp cu cuh ino cppm ixx",
    "csharp": "cs csx",
    "ruby": "rb rake gemspec ru",
    "php": "php phtml",
    "kotlin": "kt kts",
    "swift": "swift",
    "scala": "scala sc sbt",
    "elixir": "ex exs",
    "lua": "lua rockspec",
    "bash": "sh bash zsh ksh",
    "markdown": "md markdown mdx mdc",
    "rst": "rst",
    "asciidoc": "adoc asciidoc",
    "org": "org",
    "latex": "tex",
    "text": "txt",
    "yaml": "yaml yml",
    "json": "json jsonc json5 jsonl ipynb",
    "toml": "toml",
    "ini": "ini cfg conf properties editorconfig",
    "xml": "xml xsd xsl plist csproj props targets xaml svg",
    "dockerfile": "dockerfile",
    "make": "mk mak",
    "cmake": "cmake",
    "terraform": "tf tfvars hcl",
    "nix": "nix",
    "sql": "sql",
    "html": "html htm",
    "css": "css scss sass less",
    "vue": "vue",
    "svelte": "svelte",
    "astro": "astro",
    "graphql": "graphql gql",
    "protobuf": "proto",
    "zig": "zig",
    "haskell": "hs lhs",
    "dart": "dart",
    "objective-c": "m mm",
    "groovy": "groovy gradle",
    "clojure": "clj cljs cljc",
    "erlang": "erl hrl",
    "ocaml": "ml mli",
    "fsharp": "fs fsi fsx",
    "perl": "pl pm",
    "r": "r",
    "julia": "jl",
    "nim": "nim",
    "elm": "elm",
    "lisp": "lisp el scm rkt",
    "fortran": "f f90 f95",
    "solidity": "sol",
    "assembly": "asm s",
    "powershell": "ps1 psm1",
    "batch": "bat cmd",
    "fish": "fish",
    "vim": "vim",
    "starlark": "bzl bazel star",
}
_FILE_NAMES = {
    "ruby": "gemfile rakefile podfile vagrantfile brewfile fastfile guardfile",
    "bash": ".bashrc .bash_profile .zshrc .profile",
    "dockerfile": "dockerfile containerfile",
    "make": "makefile gnumakefile makefile.am makefile.in justfile",
    "cmake": "cmakelists.txt",
    "groovy": "jenkinsfile",
    "toml": "pipfile",
}
_NICKNAMES = {
    "python": "python3 python2 pypy",
    "javascript": "node nodejs ecmascript",
    "typescript": "deno ts-node",
    "go": "golang",
    "cpp": "cplusplus",
    "csharp": "c# c-sharp c_sharp",
    "fsharp": "f#",
    "lua": "luajit",
    "bash": "shell dash ash",
    "objective-c": "objc",
    "rst": "restructuredtext",
    "dockerfile": "docker",
    "make": "makefile",
    "text": "plaintext",
}


def _inverted(table: dict[str, str]) -> dict[str, str]:
    return {word: language for language, words in table.items() for word in words.split()}


_BY_EXTENSION = _inverted(_EXTENSIONS)
_BY_FILE_NAME = _inverted(_FILE_NAMES)
_BY_NAME = _BY_EXTENSION | _inverted(_NICKNAMES) | {language: language for language in _EXTENSIONS}

_SHEBANG = re.compile(r"#![ \t]*(?:\S*/)?(?:env[ \t]+(?:-\S+[ \t]+|\w+=\S*[ \t]+)*)?([a-z-]+)")
# Each of these starts a line of C++ and no line of C, or is a standard C++ header.
_CPP = re.compile(
    r"\n[ \t]*+(?:namespace\b[\w: \t]*+\s*+\{|template[ \t]*<|class[ \t]+\w[\w \t]*+\s*+[:{;]"
    r"|using[ \t]+\w[\w: \t]*+[=;]|(?:public|private|protected):|#include[ \t]*<[a-z_]+>|\w[\w &*<>]*+::[~\w]+[ (<])"
)


def language_of(path: str) -> str:
    """The language that a file's name points to, or "text"."""
    name = path.replace("\\", "/").rpartition("/")[2].lower()
    stem, dot, extension = name.rpartition(".")
    language = _BY_FILE_NAME.get(name) or (dot and _BY_EXTENSION.get(extension))
    return language or ("dockerfile" if stem == "dockerfile" else "text")


def canonical_language(name: str) -> str | None:
    """The language that a user means by "C++", "py" or ".ts". None if there is no such language."""
    return _BY_NAME.get(name.strip().lower().removeprefix("."))


def language_of_text(path: str, text: str) -> str:
    """As `language_of`, but the text settles a script's interpreter, and whether a header is C or C++."""
    language = language_of(path)
    if language == "text" and (shebang := _SHEBANG.match(text, 0, 200)):
        return canonical_language(shebang[1]) or language
    if path.lower().endswith(".h") and _CPP.search("\n" + text):
        return "cpp"
    return language
