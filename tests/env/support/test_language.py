"""The one catalogue of phrases, and errors that keep their template."""

import ast
import pickle
import re
from string import Formatter

from helpers import ROOT
from tsap_env._support.language import Message, catalogue, translated


def blanks(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name} - {"you"}


def test_both_languages_have_the_same_blanks():
    phrases = catalogue()["phrases"]
    assert [key for key, (english, russian) in phrases.items() if blanks(english) != blanks(russian)] == []
    assert [
        english for english, russian in catalogue()["ru"].items() if blanks(russian) - blanks(english)
    ] == []


def test_no_plural_follows_a_number_that_may_be_one():
    after_a_count = r"\{(count|all|value|total|done)\} [a-z]+s\b"
    phrases = catalogue()["phrases"]
    assert [key for key, (english, _) in phrases.items() if re.search(after_a_count, english)] == []


def test_a_number_has_each_plural_form_of_its_language():
    for texts in catalogue()["phrases"].values():
        for text, count in zip(texts, (2, 3), strict=True):
            assert all(len(forms.split("|")) == count for forms in re.findall(r"\{count:(.*?)\}", text))


def test_every_translated_template_is_still_in_the_source():
    """So that rewording an error cannot silently lose its Russian."""
    sources = [*(ROOT / "tsap_env").rglob("*.py"), *(ROOT / "agents").rglob("*.py")]
    nodes = (node for path in sources for node in ast.walk(ast.parse(path.read_text("utf-8"))))
    texts = {node.value for node in nodes if isinstance(node, ast.Constant)}
    from_the_system = {"No such file or directory", "Is a directory", "Permission denied"}
    assert catalogue()["ru"].keys() - texts - from_the_system == set()


def test_a_message_is_english_text_whose_values_are_never_translated():
    what = Message("the record {path}", path="{record} error")
    error = ValueError(Message("{what} is damaged: {why}", what=what, why=lambda: "cannot be pickled"))
    assert str(pickle.loads(pickle.dumps(error))) == str(error)
    assert str(error).startswith("the record {record} error is damaged")
    assert translated(error, "ru").startswith("файл записи {record} error повреждён")
