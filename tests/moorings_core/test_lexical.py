import pytest

from moorings_core.lexical import terms, words


def test_identifiers_split_into_words():
    assert words("parseHTTPHeader_v2") == ("parse", "http", "header", "v", "2")


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("getuser", "get_user()"),
        ("get_user", "getUser"),
        ("registering routes", "register_route"),
        ("reset-dev", "make reset-dev"),
        ("creme", "la cre\u0300me"),
        ("STRASSE", "Straße"),
        ("пользователя", "получитьПользователя"),
        ("数据库", "连接数据库失败"),
        ("हिन्दी", "यह हिन्दी है"),
    ],
)
def test_a_query_finds_other_spellings(query, text):
    assert terms(query)
    assert set(terms(query)) <= set(terms(text))
