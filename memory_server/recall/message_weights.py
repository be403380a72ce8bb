"""The weight of each signal of a message. `python -m benchmarks.memory_locomo --write` writes this file."""

WEIGHTS = {
    "evidence": 0.96,
    "meaning": 0.1,
    "meaning_before": 0.1,
    "meaning_after": 0.1,
    "question_meaning": 0.2,
    "question_words": 0.5,
    "words_so_far": 2.0,
    "words_around": 1.8,
    "conversation_meaning": 0.45,
    "conversation_words": 1.4,
    "speaker": 2.0,
    "date": 3.1,
    "week_after": 3.0,
    "tells_when": 2.3,
    "names": 0.9,
    "opens": 1.1,
    "asks": -0.4,
}
