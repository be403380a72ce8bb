"""The weight of each signal. benchmarks/fit_weights.py writes this file."""

_F = {
    "definition": 20,
    "definition_kind": 5,
    "verbatim": 12,
    "test": -3,
    "example": -3,
    "secondary": -3,
    "prose": -3,
    "config": -2,
}
WEIGHTS = {
    "question": _F
    | {
        "words": 4,
        "branches": 2,
        "length": 3.5,
        "meaning": 3.5,
        "file_meaning": 1.4,
        "function": 1.5,
        "file_words": 1.2,
        "constructor": -2,
        "path": 0.5,
    },
    "report": _F
    | {
        "words": 1,
        "report_words": 2,
        "opening_names": 1.5,
        "branches": 1.4,
        "length": 1,
        "function": 1.3,
        "frame": 2,
        "inner_frame": 1.3,
        "identifiers": 1,
        "file_defines": 1,
        "report_path": 1.5,
        "file_words": 1.2,
        "named": 1,
        "named_in_title": 1,
    },
}
WEIGHTS["file"] = WEIGHTS["question"]
CONFIDENCE = {"with vectors": {"base": 3.0}, "keywords only": {"base": 3.0}}
