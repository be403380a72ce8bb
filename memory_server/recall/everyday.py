"""The words that any request about any program may have, and which so say little about its subject."""

from moorings_core import lexical

_TALK = """
    after again ahead all already also always another anything back bad because before best better between bit both
    d different difference doesn don done down each easy else even ever every everything few fine first good great here
    instead isn just know last later let like little ll long look lot m many maybe more most much must need never new
    next nice no not nothing now off ok okay old once one only other out over own please quick re really right same see
    seem short simple since small some something still sure thank thing think three through today too two under up ve
    very want way well while whole without work wrong yes yet
"""
_ACTIONS = """
    add apply ask break build call change check clean close come continue convert copy create debug define delete
    describe edit explain export extract fail find finish fix follow format generate get give go handle happen help
    implement import improve include insert keep leave list load made make mean merge move open pass print pull push
    put read refactor remove rename replace return review rewrite run save say send set show simplify sort split start
    stop summarise summarize take tell tidy try turn undo update use write
"""
_PROGRAMS = """
    api app application argument array block bug case class client code codebase command comment commit component
    config data default diff directory doc docstring documentation endpoint error example feature field file flag folder
    function handler helper index input interface issue item key line log logic loop main message method model module
    name number object option output package page parameter path problem program project property readme repo request
    response result route schema script server source string test text time type user value variable view
"""
_EVERYDAY = frozenset(lexical.terms(f"{_TALK} {_ACTIONS} {_PROGRAMS}"))


def telling_terms(text: str) -> list[str]:
    """Its distinct terms in order, less the everyday ones."""
    return [term for term in dict.fromkeys(lexical.terms(text)) if term not in _EVERYDAY]
