"""Telling women from men among raters, under the headings, words and codes that surveys use."""

import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

from streetsense.study.formats.columns import words

# The ballot's own column and values.
GENDER = "gender"
WOMAN = "woman"
MAN = "man"
# A column that an import adds where a file's own would not be read rightly beside other files'. It is final.
COUNTED_AS = "counted as"
NEITHER = "neither"

_HEADINGS = (
    "gender sex sexo sexe sesso género genere genre geschlecht geslacht kön køn kjønn sukupuoli płeć pohlaví "
    "cinsiyet cinsiyetiniz kelamin пол стать φύλο الجنس 성별"
)
# These scripts put no spaces between words.
_HEADINGS_WITHIN = ("性别", "性別")
_WORDS = {
    WOMAN: "woman women female fem girl mujer femenino femenina mulher feminino feminina femme féminin donna "
    "femmina femminile frau weiblich vrouw vrouwelijk kvinna kvinde kvinne nainen kobieta žena kadın dona "
    "perempuan wanita женский женщина жіноча γυναίκα أنثى 女 女性 여성 여자",
    MAN: "man men male masc boy hombre varón masculino homem homme masculin uomo maschio maschile mann "
    "männlich mannelijk mand mies mężczyzna muž erkek lakilaki pria мужской мужчина чоловіча άνδρας "
    "home ذكر 男 男性 남성 남자",
}
# Initials for women and men. M is a man beside F or W, and a woman beside H (mujer and hombre). Beside V it
# is either (vrouw and man; mujer and varón), and alone it is either.
_INITIALS = (
    ("f", "m"),
    ("w", "m"),
    ("k", "m"),
    ("ж", "м"),
    ("f", "h"),
    ("m", "h"),
    ("v", "m"),
    ("m", "v"),
)
# What surveys add, as in "Woman (including trans woman)", "1 - Female" or "Une femme".
_ASIDES = re.compile(r"\(.*\)|^\d+\W+(?=[^\W\d])|^(?:a|un[ae]?|uma?|eine?|een) (?=\w{3})", re.IGNORECASE)
# The usual words for a third answer.
_OTHER = "other others nonbinary otro otra outro outra altro autre divers diverse anders"


def genders_of(answers: pd.DataFrame) -> pd.Series:
    """`WOMAN`, `MAN` or "" for each answer. A poll's imports can each have brought a column of their own."""
    genders = answers.get(COUNTED_AS, pd.Series("", answers.index, dtype="str")).fillna("")
    for column in gender_columns(answers.columns):
        values = answers[column].fillna("").where(genders == "", "")
        meanings = dict.fromkeys(values.unique(), "") | meanings_of(values.unique())
        genders = genders.mask(genders == "", values.map(meanings))
    return genders.where(genders.isin([WOMAN, MAN]), "")


def gender_columns(headings: Iterable[str]) -> list[str]:
    """The headings that ask for gender or sex, the ballot's own first and long questions last."""
    known = set(map(_folded, _HEADINGS.split()))
    found = [
        heading
        for heading in headings
        if not known.isdisjoint(map(_folded, words(heading)))
        or any(word in heading for word in _HEADINGS_WITHIN)
    ]
    return sorted(found, key=lambda heading: (heading != GENDER, len(words(heading))))


def meanings_of(values: Iterable[str]) -> dict[str, str]:
    """`WOMAN` or `MAN` for those of a column's values that can mean nothing else. A number never counts."""
    folded = {value: _folded(_ASIDES.sub("", value)) for value in values}
    meanings = _read_initials(set(folded.values())) | _GENDER_OF_WORD
    return {value: meanings[text] for value, text in folded.items() if text in meanings}


def are_gender_words(values: Iterable[str]) -> bool:
    """Whether both genders are spelt out among these values."""
    return {_GENDER_OF_WORD.get(_folded(_ASIDES.sub("", value))) for value in values} >= {WOMAN, MAN}


def may_name_a_gender(value: str) -> bool:
    """Whether this is a number, a letter or a word that we do not know. "Prefer not to say" is none."""
    return len(value.split()) == 1 and _folded(value) not in _OTHER.split()


def _read_initials(present: set[str]) -> dict[str, str]:
    fitting = [pair for pair in _INITIALS if present.issuperset(pair)]
    women = {"f", "w", *(woman for woman, _ in fitting)}
    men = {man for _, man in fitting}
    if women & men:
        return {"f": WOMAN, "w": WOMAN}
    return dict.fromkeys(women, WOMAN) | dict.fromkeys(men, MAN)


def _folded(text: str) -> str:
    """Without case, accents, spaces or punctuation."""
    return "".join(letter for letter in unicodedata.normalize("NFKD", text.casefold()) if letter.isalnum())


_GENDER_OF_WORD = {_folded(word): gender for gender, text in _WORDS.items() for word in text.split()}
