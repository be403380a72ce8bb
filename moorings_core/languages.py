"""Every language, as one record. A parsed one also has a query file and a fixture: see docs/languages.md."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from moorings_core import limits

Trait = Literal[
    "explicit_self",  # a bare name in a method is never a method of its class
    "one_member_namespace",  # no field can have a method's name
    "no_methods",  # a function with an owner is still a function
    "module_members",  # a module's functions see each other as a class's methods do
    "no_field_symbols",  # variables in a class are left out of the outline
    "assigned_functions",  # `module.exports.f = …` defines `f`
    "operator_keyword",  # an operator's name runs from `operator` to its parameters
    "impl_blocks",  # `impl dyn a::B + Send` is about `B`
    "shell",  # spaces and line ends have meaning, and paths start at the working directory
    "headers",  # a header's declarations are what others use, and namespaces may be left out
    "one_file_classes",  # a class cannot span files
    "shared_folder",  # the files of a folder see each other's names
    "needs_import",  # nothing of another file is seen without an import
    "imports_top_names",  # an import gives names at the top of a module, and every use has one
    "imports_open",  # an import without an alias brings in all of a namespace
    "static_imports",  # a class's members can be imported
    "includes_files",  # beside its namespaces, it imports files by their names
    "imports_all",  # an import that names nothing brings in everything
    "global_classes",  # a class can be named without importing it
    "free_namespaces",  # namespaces need not be folders
    "module_objects",  # a module may export one table or object that holds its functions
    "extensions",  # `a.f()` may call a function that has no owner
    "capitalised_values",  # the `Name` of `Name.call()` need not be a type
]


class Language(NamedTuple):
    """How a language's files are known, parsed and linked. Lists of words are separated by spaces."""

    name: str
    extensions: str
    file_names: str = ""
    nicknames: str = ""
    kind: Literal["code", "prose", "config"] = "code"
    comments: Literal["//", "#", "--", ""] = "//"
    grammar: str = ""
    """The function that gives it, after `tree_sitter_`."""
    queries: str = ""
    """The query files, unless there is just the one with the language's name."""
    dialects: Mapping[str, tuple[str, str]] = {}
    """Another grammar and its queries, by the file's ending."""
    embedded: Literal["", "scripts", "cells"] = ""
    """What part of the file the grammar is for, if not all."""
    repair: Literal["", "preprocessor", "item_macros", "skeleton"] = ""
    separators: str = ":: ."
    """Between a name and its qualifier."""
    super_name: str = "super"
    plain_qualifiers: str = ""
    """Those that say what kind of thing a name is, and not whose."""
    family: str = ""
    """The language whose code it calls directly."""
    imports: Literal["dotted", "file", "package", "jvm", "node", "python", "rust", "go"] = "dotted"
    """The rules by which an import leads to files."""
    folder_files: str = ""
    """The files that stand for their folder."""
    traits: tuple[Trait, ...] = ()


# fmt: off
_RECORDS = [
    Language("python", "py pyi pyw", nicknames="python3 python2 pypy uv uvx pipx", comments="#",
             grammar="python.language", imports="python", folder_files="init",
             traits=("explicit_self", "one_member_namespace", "no_field_symbols", "one_file_classes", "needs_import",
                     "imports_top_names")),
    Language("javascript", "js jsx mjs cjs", nicknames="node nodejs bun zx ecmascript", grammar="javascript.language",
             queries="ecmascript javascript jsx", imports="node", folder_files="index",
             traits=("explicit_self", "one_member_namespace", "assigned_functions", "one_file_classes",
                     "needs_import", "imports_top_names", "imports_all", "module_objects")),
    Language("typescript", "ts tsx mts cts", nicknames="deno ts-node", grammar="typescript.language_typescript",
             queries="ecmascript typescript", family="javascript", imports="node", folder_files="index",
             dialects={".tsx": ("typescript.language_tsx", "ecmascript typescript jsx")},
             traits=("explicit_self", "one_member_namespace", "assigned_functions", "one_file_classes",
                     "needs_import", "imports_top_names", "imports_all")),
    Language("go", "go", nicknames="golang", grammar="go.language", imports="go",
             traits=("explicit_self", "one_member_namespace", "shared_folder", "needs_import", "capitalised_values")),
    Language("rust", "rs", grammar="rust.language", repair="item_macros", imports="rust", folder_files="mod lib main",
             traits=("explicit_self", "impl_blocks", "needs_import")),
    Language("java", "java", grammar="java.language", imports="jvm",
             traits=("one_file_classes", "shared_folder", "static_imports")),
    Language("c", "c h", grammar="c.language", repair="preprocessor", separators=":: . ->", imports="file",
             traits=("headers", "imports_all")),
    Language("cpp", "cpp cc cxx c++ hpp hh hxx h++ ipp inl tpp cu cuh ino cppm ixx", nicknames="cplusplus",
             grammar="cpp.language", queries="c cpp", repair="preprocessor", separators=":: . ->", family="c",
             imports="file", traits=("headers", "imports_all", "extensions")),
    Language("csharp", "cs csx", nicknames="c# c-sharp c_sharp", grammar="c_sharp.language", imports="package",
             super_name="base",
             traits=("operator_keyword", "shared_folder", "imports_open", "static_imports", "free_namespaces",
                     "extensions", "capitalised_values")),
    Language("ruby", "rb rake gemspec ru",
             file_names="gemfile rakefile podfile vagrantfile brewfile fastfile guardfile", comments="#",
             grammar="ruby.language", imports="file", traits=("one_member_namespace", "imports_all")),
    Language("php", "php phtml", grammar="php.language_php", super_name="parent", separators=":: -> \\",
             traits=("explicit_self", "includes_files", "imports_all", "global_classes", "free_namespaces",
                     "extensions")),
    Language("kotlin", "kt kts", grammar="kotlin.language", repair="skeleton", family="java", imports="jvm",
             traits=("shared_folder", "static_imports", "extensions")),
    Language("swift", "swift", grammar="swift.language", imports="package", traits=("shared_folder", "imports_all")),
    Language("scala", "scala sc sbt", grammar="scala.language", family="java", imports="jvm",
             traits=("one_member_namespace", "shared_folder", "static_imports", "extensions")),
    Language("elixir", "ex exs", comments="#", grammar="elixir.language",
             traits=("no_methods", "module_members", "needs_import", "imports_open", "static_imports",
                     "global_classes")),
    Language("lua", "lua rockspec", nicknames="luajit", comments="--", grammar="lua.language", separators=": .",
             folder_files="init", traits=("explicit_self", "one_member_namespace", "no_methods", "module_objects")),
    Language("bash", "sh bash zsh ksh", file_names=".bashrc .bash_profile .zshrc .profile", nicknames="shell dash ash",
             comments="#", grammar="bash.language", separators="", imports="file", traits=("shell", "imports_all")),
    Language("sql", "sql", comments="--", grammar="sql.language", traits=("extensions",)),
    Language("terraform", "tf tfvars hcl", kind="config", comments="#", grammar="hcl.language", imports="file",
             plain_qualifiers="var local module", traits=("shared_folder", "needs_import")),
    Language("dart", "dart", grammar="dart.language", imports="file", traits=("imports_all", "needs_import")),
    Language("zig", "zig", grammar="zig.language", imports="file", traits=("needs_import", "one_file_classes")),
    Language("objective-c", "m mm", nicknames="objc", grammar="objc.language", queries="c objc", repair="preprocessor",
             separators=". -> [", family="c", imports="file", traits=("headers", "imports_all")),
    Language("markdown", "md markdown mdx mdc", kind="prose", comments=""),
    Language("rst", "rst", nicknames="restructuredtext", kind="prose", comments=""),
    Language("asciidoc", "adoc asciidoc", kind="prose"),
    Language("org", "org", kind="prose"),
    Language("latex", "tex", kind="prose"),
    Language("text", "txt", nicknames="plaintext", kind="prose", comments=""),
    Language("yaml", "yaml yml", kind="config", comments="#"),
    Language("json", "json jsonc json5 jsonl", kind="config"),
    Language("toml", "toml", file_names="pipfile", kind="config", comments="#"),
    Language("ini", "ini cfg conf properties editorconfig", kind="config"),
    Language("xml", "xml xsd xsl plist csproj props targets xaml svg", kind="config"),
    Language("dockerfile", "dockerfile", file_names="dockerfile containerfile", nicknames="docker", kind="config"),
    Language("make", "mk mak", file_names="makefile gnumakefile makefile.am makefile.in justfile",
             nicknames="makefile", kind="config"),
    Language("cmake", "cmake", file_names="cmakelists.txt", kind="config"),
    Language("nix", "nix", kind="config"),
    Language("groovy", "groovy gradle", file_names="jenkinsfile"),
    Language("fsharp", "fs fsi fsx", nicknames="f#"),
]
_NAMES_ONLY = {
    "html": "html htm", "css": "css scss sass less",
    "graphql": "graphql gql", "protobuf": "proto", "haskell": "hs lhs",
    "clojure": "clj cljs cljc", "erlang": "erl hrl", "ocaml": "ml mli", "perl": "pl pm", "r": "r", "julia": "jl",
    "nim": "nim", "elm": "elm", "lisp": "lisp el scm rkt", "fortran": "f f90 f95", "solidity": "sol",
    "assembly": "asm s", "powershell": "ps1 psm1", "batch": "bat cmd", "fish": "fish", "vim": "vim",
    "starlark": "bzl bazel star",
}
# fmt: on

LANGUAGES = {each.name: each for each in _RECORDS} | {n: Language(n, e) for n, e in _NAMES_ONLY.items()}
for _name in ("vue", "svelte", "astro"):
    LANGUAGES[_name] = LANGUAGES["typescript"]._replace(name=_name, extensions=_name, nicknames="", embedded="scripts")
LANGUAGES["jupyter"] = LANGUAGES["python"]._replace(
    name="jupyter", extensions="ipynb", nicknames="notebook", queries="python", family="python", embedded="cells"
)
PROSE = frozenset(name for name, each in LANGUAGES.items() if each.kind == "prose")
CONFIG = frozenset(name for name, each in LANGUAGES.items() if each.kind == "config")
_BY_EXTENSION = {word: name for name, each in LANGUAGES.items() for word in each.extensions.split()}
_BY_FILE_NAME = {word: name for name, each in LANGUAGES.items() for word in each.file_names.split()}
_BY_NAME = _BY_EXTENSION | {word: name for name, each in LANGUAGES.items() for word in (name, *each.nicknames.split())}

_SHEBANG = re.compile(r"\s*#!(.*)")
_PROGRAM = re.compile(r"(?<![^\s/\\\"'])([a-z][a-z+-]*[a-z])[\d.]*(?:\.exe)?(?![^\s\"'])", re.IGNORECASE)
"""A word of that line, without its folder or version. Options and assignments are none."""
_OBJECTIVE_C = re.compile(r"^@(?:interface|protocol)\s", re.MULTILINE)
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
    """As `language_of`, but the text settles a script's interpreter, and if a header is C, C++ or Objective-C."""
    language = language_of(path)
    if language == "text" and (shebang := _SHEBANG.match(text, 0, 200)):
        return next(filter(None, map(canonical_language, _PROGRAM.findall(shebang[1]))), language)
    if path.lower().endswith(".h") and _OBJECTIVE_C.search(text):
        return "objective-c"
    if path.lower().endswith(".h") and _CPP.search("\n" + text):
        return "cpp"
    return language


def family(language: str) -> str:
    """The same for languages that call each other directly."""
    return LANGUAGES[language].family or language


def size_limit(path: str) -> int:
    """The most bytes of a file that is indexed."""
    return limits.NOTEBOOK_BYTES if path.lower().endswith(".ipynb") else limits.SOURCE_FILE_BYTES
