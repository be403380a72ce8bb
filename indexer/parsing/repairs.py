"""Blanks what derails a grammar, such as macros and conditional directives. Every other byte keeps its offset."""

import re

_BLANK = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))

# The patterns start with a literal or a narrow class, which the regex engine scans for many times faster.
_CONDITIONAL = re.compile(rb"\n[ \t]*+#[ \t]*+(if|el|endif)(?:[^\n\\/]++|\\.|/\*.*?(?:\*/|\Z)|/)*+", re.DOTALL)
_DEFINE = re.compile(rb"\n[ \t]*+#[ \t]*+define(?:[^\n\\/]++|\\.|/\*(?:[^\n*]|\*(?!/))*+\*/|/(?!\*))*+", re.DOTALL)
_NOT_CODE = re.compile(
    rb"""//[^\n]*+|/\*.*?(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"?|'\\?.'|\n[ \t]*+#(?:[^\n\\]|\\.)*+""", re.DOTALL
)
# Deeper conditionals keep all their branches: reading a branch again for each level would take quadratic time.
_MAX_CONDITIONAL_DEPTH = 8

_ARGUMENTS = rb"(?:\((?:[^()\n]|\([^()\n]{0,200}+\)){0,200}+\))?+"
_KEYWORD = (
    rb"(?:auto|void|int|char|bool|long|unsigned|double|float|static|inline|extern|constexpr|explicit|virtual|friend"
    rb"|template|typedef|class|struct|enum|namespace|using)\b"
)
_SPECIFIERS = re.compile(
    rb"\n(?<!\\\n)[ \t]*+(?:template ?<[^\n;{]{0,200}> )?"
    rb"(?:(?:static|inline|extern|friend|explicit|constexpr|virtual) )*+(?:"
    # class API Name {
    rb"(?:class|struct) ((?:[A-Z][A-Z0-9_]++" + _ARGUMENTS + rb" )+)(?!final\b)\w++(?: final)?\s*+[:{]"
    # void WINAPI name(
    rb"|(?:void|int|char|bool|long)\**+ ([A-Z][A-Z0-9_]++) \w++\("
    # typedef int (WINAPI *name)
    rb"|typedef [\w *]++\(([A-Z][A-Z0-9_]++) ?\*"
    # API int name(), or BEGIN_NAMESPACE on a line of its own
    rb"|((?:[A-Z][A-Z0-9]*+_[A-Z0-9_]++" + _ARGUMENTS + rb"\s++){1,4})"
    rb"(?=" + _KEYWORD + rb"|[/#}~]|\Z|operator \w|(?:public|private|protected):|[\w:]++(?:<|[ *&]++[\w~]))"
    rb")"
)
# UNUSED(static int name(void)) {
_WRAPPED_HEAD = re.compile(rb"\n([A-Z][A-Z0-9_]++\()(?:\w++[ *]++){1,6}\w++\([^;{}()]{0,400}+\)(\))\s*+[;{]")
# cfg_unix! { pub fn ... } reads as a plain block once the macro's name is gone.
_RUST_ITEMS = re.compile(rb"\n([\w:]++!) \{\s*+(?:#\[|//|(?:pub|fn|impl|struct|enum|mod|use)\b)")
_KOTLIN_FUNCTION = re.compile(
    rb"\n([ \t]*+)(?:[a-z]++ )*(?:fun (?!interface)|get\(\)|init \{)[^\n]*+(?:\n\1[ \t)][^\n]*+|\n(?=\n))*+(\n\1\})?"
)
# The grammar wants a line end after a class's last member.
_KOTLIN_ONE_LINE_CLASS = re.compile(rb"(\n[ \t]*+(?:[a-z]++ )*(?:class|interface|object) [^\n/]*) \}(?=\n)")
_KOTLIN_ANNOTATION = re.compile(rb"\n[ \t]*+@[\w.:]++(?:\([^\n]*+(?<=\)))?(?=\n)")


def without_macros(repair: str, source: bytes) -> bytes:
    if repair not in ("preprocessor", "item_macros"):
        return source
    code = bytearray(b"\n" + source)
    if repair == "preprocessor":
        _blank_conditionals(code)
        for head in list(_WRAPPED_HEAD.finditer(code)):
            _blank(code, *head.span(1))
            _blank(code, *head.span(2))
        # The grammar ends a macro at its first comment.
        for define in list(_DEFINE.finditer(code)):
            if code.find(b"/*", *define.span()) >= 0:
                code[define.start() : define.end()] = define[0].replace(b"/*", b"**")
    for match in list((_RUST_ITEMS if repair == "item_macros" else _SPECIFIERS).finditer(code)):
        _blank(code, *match.span(match.lastindex or 0))
    return bytes(code[1:])


def kotlin_skeleton(source: bytes) -> bytes:
    """Without function bodies and annotations, where one construct that the grammar lacks can cost a whole class."""
    code = bytearray(b"\n" + source)
    for function in _KOTLIN_FUNCTION.finditer(bytes(code)):
        if function[2] and (opening := code.find(b"{\n", *function.span())) >= 0:
            _blank(code, opening + 1, function.end() - 1)
    for annotation in _KOTLIN_ANNOTATION.finditer(bytes(code)):
        _blank(code, *annotation.span())
    return _KOTLIN_ONE_LINE_CLASS.sub(rb"\1\n}", bytes(code))[1:]


def _blank(code: bytearray, start: int, end: int) -> None:
    code[start:end] = code[start:end].translate(_BLANK)


def _blank_conditionals(code: bytearray) -> None:
    """Branches that hold whole statements are all kept, one after the other. Of any others, only the first is."""
    branch_starts: list[list[int]] = []
    for directive in list(_CONDITIONAL.finditer(code)):
        word = directive[1]
        _blank(code, *directive.span())
        if word == b"if":
            branch_starts.append([directive.end()])
        elif branch_starts and word == b"el":
            branch_starts[-1].append(directive.end())
        elif branch_starts:
            first, *others = branch_starts.pop()
            if others and len(branch_starts) < _MAX_CONDITIONAL_DEPTH and not _is_whole(code[first : others[0]]):
                _blank(code, others[0], directive.start())


def _is_whole(branch: bytearray) -> bool:
    code = _NOT_CODE.sub(b"", branch).rstrip()
    return code.count(b"{") == code.count(b"}") and code[-1:] in b";}"
