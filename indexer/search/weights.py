"""The weight of each signal. benchmarks/fit_weights.py prints this table."""

WEIGHTS = {
    "chunk": 1.52,
    "more_chunks": 1.77,
    "text": 1.10,
    "path": 1.15,
    "file_name": 1.38,
    "part_of_file_name": 0.31,
    "definition": 5.01,
    "mention": 0.86,
    "file_meaning": 1.17,
    "symbol_meaning": 1.40,
    "size": 2.28,
    "test": -3.45,
    "example": -2.64,
    "secondary": -2.01,
    "prose": -3.28,
    "config": -2.02,
    "asked_for": 0.14,
}
