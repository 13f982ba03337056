"""What a model judge is asked, and how its reply is read."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path

from streetsense.errors import InputError
from streetsense.perception.wording import CRITERIA, Criteria

FIRST = "first"
SECOND = "second"
CANNOT_TELL = "cannot tell"
REFUSED = "refused"
UNREADABLE = "unreadable"
MOST_SIGNS = 50
LONGEST_SIGN = 300
_LONGEST_REPLY = 20_000

_OPTIONS = (
    r"(?P<first>first|1st|(?:image|photo|picture|option) (?:1|a|one)\b|(?-i:A)(?! [a-z])|1)"
    r"|(?P<second>second|2nd|(?:image|photo|picture|option) (?:2|b|two)\b|(?-i:B)|2)"
    r"|(?P<neither>can(?:not|'t| not) (?:tell|decide)|unable to compare|neither|equal|(?-i:C))"
)
_CHOICE = rf"(?:the )?(?:{_OPTIONS})\b(?: (?:image|photo|picture|one|street)\b)?"
# The options said back, "first, second or cannot tell", are no answer.
_NOT_A_LIST = (
    r"(?![^\n.]{0,12}(?:\bor\b|[,/|])\W*(?:the )?(?:second|first|(?-i:B))\b\s*(?:\w+\s*)?(?:[.,/|\n]|or\b|$))"
)
_LABELLED = re.compile(rf"\b(?:answer|choice|winner)(?: is)?\W+{_CHOICE}{_NOT_A_LIST}", re.IGNORECASE)
_REFUSAL = re.compile(
    r"\b(?:sorry|can(?:not|'t) (?:help|assist|comply)|unable to (?:help|assist))\b", re.IGNORECASE
)


def question_for(criteria: Criteria) -> str:
    raises, lowers = (
        "\n".join(f"- {sign}" for sign in signs) for signs in (criteria.raises, criteria.lowers)
    )
    return (
        "You assess streets for a planning office. Decide which of the two photos shows the street that "
        f"looks {criteria.comparative} to a passer-by. The order of the photos means nothing.\n\n"
        f"These make a street look {criteria.comparative}:\n{raises}\n\nThese do the opposite:\n{lowers}\n\n"
        f"Which looks {criteria.comparative}, the first photo or the second? "
        "Reply in two lines. Start the first with 'Answer:' and give one of: first, second, cannot tell. "
        "Start the other with 'Reason:' and give one sentence."
    )


def after_thinking(reply: str) -> str:
    """What follows a model's reasoning. Some chat templates open the tag, so only its end shows."""
    spoken = re.split(r"</think(?:ing)?>|\[/THINK\]", reply)[-1]
    return re.split(r"<think(?:ing)?>|\[THINK\]", spoken)[0].strip()


def read_reply(reply: str, criteria: Criteria) -> tuple[str, str]:
    """The choice and the reason. A reply that leaves any doubt is unreadable, never a guess."""
    text = re.sub(r"[*_`#]", "", after_thinking(reply)[:_LONGEST_REPLY].replace("’", "'")).strip()
    # Without a label, only a bare choice or "the second photo looks safer" counts: "the first photo shows
    # litter" chooses nothing.
    claim = rf"\s*(?:[.:\n]|$)| (?:is|looks|appears|seems) {re.escape(criteria.comparative)}"
    opening = re.match(rf"(?:I )?{_CHOICE}(?:{claim})", text, re.IGNORECASE)
    matches = list(_LABELLED.finditer(text)) or ([opening] if opening else [])
    choices = {FIRST if m["first"] else SECOND if m["second"] else CANNOT_TELL for m in matches}
    reason = re.search(r"\breason\W+(.+)", text, re.IGNORECASE)
    if len(choices) != 1:
        return REFUSED if _REFUSAL.search(text) else UNREADABLE, text
    return choices.pop(), reason[1].strip('"} ') if reason else text


def edited_criteria(dimension: str, raises: object, lowers: object) -> Criteria:
    """A dimension's criteria with the user's two lists of signs, blank ones dropped."""
    if dimension not in CRITERIA:
        raise InputError(f"There is no dimension {dimension!r}: choose one of {', '.join(CRITERIA)}.")
    return replace(CRITERIA[dimension], raises=_signs(raises), lowers=_signs(lowers))


def _signs(given: object) -> tuple[str, ...]:
    lines = given if isinstance(given, list | tuple) else ()
    signs = tuple(sign for line in lines if (sign := " ".join(str(line).split())))
    if not 0 < len(signs) <= MOST_SIGNS or max(map(len, signs)) > LONGEST_SIGN:
        raise InputError(
            "Criteria need a list of what raises the score and a list of what lowers it: give 1 to "
            f"{MOST_SIGNS} phrases in each, of up to {LONGEST_SIGN} characters."
        )
    return signs


def read_criteria(path: Path) -> dict[str, Criteria]:
    """A TOML file with a table a dimension, each with the lists `raises` and `lowers`."""
    try:
        tables = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(
            f"{path.name} is not TOML in UTF-8 ({error}): start from the built-in criteria.",
            option="print_criteria",
        ) from error
    if not tables or not all(isinstance(table, dict) for table in tables.values()):
        raise InputError(f"{path.name} needs a heading such as [safe] above each pair of lists: add one.")
    return {
        d.lower(): edited_criteria(d.lower(), t.get("raises"), t.get("lowers")) for d, t in tables.items()
    }


def criteria_text(dimension: str) -> str:
    """The built-in criteria in the form that `read_criteria` reads."""
    lists = {"raises": CRITERIA[dimension].raises, "lowers": CRITERIA[dimension].lowers}
    lines = [f"[{dimension}]"]
    for name, signs in lists.items():
        lines += [f"{name} = [", *(f'    "{sign}",' for sign in signs), "]"]
    return "\n".join(lines)
