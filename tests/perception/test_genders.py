"""Who counts as a woman or a man in a file of answers."""

import pytest

from streetsense.cli import main
from streetsense.errors import InputError
from streetsense.perception.votes.answers import of_group
from streetsense.perception.votes.genders import genders_of
from streetsense.perception.votes.turnout import turnout
from streetsense.perception.votes.vote_files import VoteOptions, read_answers
from tests.support.made_up_answers import grey_poll


@pytest.fixture
def table(tmp_path):
    def write(heading, values, *, name="ratings"):
        rows = [f"{photo}.jpg,{name} {n},{value},9" for n, value in enumerate(values) for photo in (0, 1)]
        (tmp_path / f"{name}.csv").write_text("\n".join([f"file,rater,{heading},safe", *rows]), "utf-8")
        return tmp_path / f"{name}.csv"

    return write


def read(path, **options):
    imported = read_answers(path, ["0.jpg", "1.jpg"], VoteOptions(scale=(0, 10), **options))
    return genders_of(imported.answers).tolist()[::2], imported.genders.is_unclear


@pytest.mark.parametrize(
    ("heading", "woman", "man", "other"),
    [
        ("What is your gender?", "Woman (including trans woman)", "Man", "Prefer not to say"),
        ("Gênero", "Feminino", "Masculino", "Outro"),
        ("Sexo", "M", "H", ""),
        ("Sexo", "Mujer", "Varón", "Otro"),
        ("sex", "F", "M", "X"),
        ("Sexe", "F", "H", ""),
        ("Vous êtes", "Une femme", "Un homme", "Autre"),
        ("Gènere", "Dona", "Home", ""),
        ("Geschlecht", "w", "m", "d"),
        ("Płeć", "K", "M", ""),
        ("您的性别", "女", "男", ""),
        ("Q3_Gender", "2 - Female", "1 - Male", "3 - Other"),
        ("Q3", "Female", "Male", "Non-binary"),
    ],
)
def test_headings_words_and_initials_that_have_one_meaning(table, heading, woman, man, other):
    assert read(table(heading, [woman, man, other])) == (["woman", "man", ""], False)


@pytest.mark.parametrize("values", [("1", "2"), ("0", "1"), ("V", "M"), ("M", "M"), ("Moteris", "Vyras")])
def test_a_code_that_could_mean_either_is_asked_about(table, values):
    assert read(table("gender", values)) == (["", ""], True)


@pytest.mark.parametrize(("word", "is_unclear"), [("Gizona", True), ("Other", False), ("Rather not", False)])
def test_a_word_that_may_hide_all_the_men_is_asked_about(table, word, is_unclear):
    assert read(table("gender", ["Mujer", word])) == (["woman", ""], is_unclear)


def test_the_user_can_name_the_column_and_its_values(table):
    path = table("Q7", ["M", "V", "X"])
    assert read(path, gender="q7", women=("V",), men=("m",)) == (["man", "woman", ""], False)
    assert read(path, gender="Q7", women=("M",), men=("V",)) == (["woman", "man", ""], False)
    for options, message in (
        ({"women": ("V",)}, "Name the column"),
        ({"gender": "Q8"}, "the file has q7"),
        ({"gender": "Q7", "women": ("F",)}, "choose from m, v, x"),
        ({"gender": "Q7", "women": ("M",), "men": ("m",)}, "both"),
    ):
        with pytest.raises(InputError, match=message):
            read(path, **options)


def test_files_that_word_gender_differently_share_a_poll_and_its_export(table, tmp_path, capsys):
    poll = grey_poll("town", 6)
    poll.record("safe", (0, 1), 1, rater="ballot", groups={"gender": "woman"})

    def load(path, *options):
        assert main(["votes", "import", "town", str(path), "--scale", "0,10", *options]) == 0

    load(table("sex", ["F", "M"], name="english"))
    load(table("sex", ["M", "H"], name="spanish"))
    load(table("sex", ["M"], name="unknown"))
    load(table("gender", ["2", "1"], name="coded"))
    assert "Pass --women VALUE and --men VALUE" in capsys.readouterr().err
    load(tmp_path / "coded.csv", "--women", "2", "--men", "1")
    main(["votes", "export", "town", str(tmp_path / "export.csv")])
    load(tmp_path / "export.csv")
    women, men = (set(of_group(poll.answers(), {"gender": [who]})["rater"]) for who in ("woman", "man"))
    assert (women, men) == (
        {"ballot", "english 0", "spanish 0", "coded 0"},
        {"english 1", "spanish 1", "coded 1"},
    )
    assert [view.answers for view in turnout(poll).values()] == [15, 7, 6]
    assert set(of_group(poll.answers(), {"gender": ["2"]})["rater"]) == {"coded 0"}
