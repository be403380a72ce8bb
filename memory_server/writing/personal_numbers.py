"""Card, account and identity numbers. They are warned of and not refused, as many are only test values."""

import re
from importlib import import_module

_KINDS = [
    ("a payment card number", "luhn", r"(?:4\d{3}|5[1-5]\d\d|2[2-7]\d\d|6[025]\d\d|35\d\d)(?:[ -]?\d{4}){3}"),
    ("a payment card number", "luhn", r"3[47]\d\d[ -]?\d{6}[ -]?\d{5}"),
    ("a bank account number", "iban", r"[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?"),
    ("a US Social Security number", "us.ssn", r"\d{3}-\d\d-\d{4}"),
    ("a Canadian Social Insurance number", "ca.sin", r"\d{3}-\d{3}-\d{3}"),
    ("a Brazilian CPF number", "br.cpf", r"\d{3}\.\d{3}\.\d{3}-\d\d"),
    ("an Aadhaar number", "in_.aadhaar", r"(?<!\d )[2-9]\d{3} \d{4} \d{4}(?! \d)"),
    ("a Chinese resident identity number", "cn.ric", r"\d{17}[\dX]"),
    ("a Spanish identity number", "es.dni", r"\d{8}-?[A-Z]"),
    ("a UK National Insurance number", "", r"[A-CEGHJ-PR-TW-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]"),
]
"""Each with the module of python-stdnum that checks it."""
_PATTERNS = [(kind, checker, re.compile(rf"(?<![\w.-]){form}(?![\w-]|\.\d)")) for kind, checker, form in _KINDS]


def personal_numbers(text: str) -> list[str]:
    """A warning for each kind of number that the text holds."""
    kinds = [
        kind
        for kind, checker, pattern in _PATTERNS
        for number in pattern.findall(text)
        if not checker or import_module(f"stdnum.{checker}").is_valid(re.sub("[ -]", "", number))
    ]
    advice = "If it is real, delete this memory, or store the number within <private>…</private>."
    return [f"The text holds what looks like {kind}. {advice}" for kind in dict.fromkeys(kinds)]
