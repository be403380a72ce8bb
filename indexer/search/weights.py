"""The weight of each signal. benchmarks/fit_weights.py prints this table."""

WEIGHTS = {
    "chunk": 1.49,
    "more_chunks": 1.69,
    "text": 1.06,
    "path": 1.11,
    "file_name": 1.39,
    "part_of_file_name": 0.37,
    "definition": 5.66,
    "mention": 0.87,
    "file_meaning": 1.11,
    "symbol_meaning": 1.30,
    "size": 2.11,
    "test": -3.18,
    "example": -2.89,
    "secondary": -2.00,
    "prose": -3.10,
    "config": -2.01,
    "asked_for": 0.38,
}
