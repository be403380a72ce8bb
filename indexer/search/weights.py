"""The weight of each signal. benchmarks/fit_weights.py prints this table."""

WEIGHTS = {
    "chunk": 2.0,
    "more_chunks": 1.0,
    "text": 1.5,
    "names": 1.0,
    "path": 1.0,
    "file_name": 1.0,
    "definition": 5.0,
    "mention": 1.5,
    "file_meaning": 2.0,
    "symbol_meaning": 2.0,
    "size": 1.0,
    "test": -3.0,
    "example": -3.0,
    "secondary": -2.0,
    "prose": -3.0,
    "config": -2.0,
    "asked_for": 0.5,
}
