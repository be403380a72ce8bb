"""The weight of each signal of a message. `python -m benchmarks.memory_locomo --write` writes this file."""

WEIGHTS = {
    "evidence": 1.13,
    "meaning": 0.03,
    "meaning_before": 0.04,
    "meaning_after": 0.15,
    "question_meaning": 0.31,
    "question_words": 0.7,
    "words_so_far": 2.15,
    "words_around": 2.03,
    "conversation_meaning": 0.45,
    "conversation_words": 1.61,
    "date": 2.94,
    "week_after": 2.82,
    "speaker": 1.96,
    "tells_when": 2.55,
    "names": 0.97,
    "opens": 0.95,
    "asks": -0.59,
}
