import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regiontag import RegiontagError
from regiontag.tagfiles.vocabulary import read_vocabulary
from regiontag_core.tag_names import DEFAULT_IGNORED, clean_tag, is_ignored, leaf_of
from regiontag_core.words.starter import starter_tags
from regiontag_core.words.wording import texts_for


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("vocabulary") / "words.txt"

    def read(text):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_vocabulary(path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "dog\nPlaces|Paris, France\n#sunset",
        "\ufeffdog\r\n\r\n  Places | Paris, France \r\n#sunset\r\ndog\r\n",
        "# My words\nPets:\n- dog\n* Places|Paris, France\n12. #sunset\n",
        'My words,,\nTag,,\ndog,,\n"Places|Paris, France",,\n,,\n#sunset,,\n',
    ],
)
def test_a_list_as_people_write_it(read, text):
    assert read(text) == {"dog": "", "Places|Paris, France": "", "#sunset": ""}


@pytest.mark.parametrize(
    "text",
    [
        'tag,description\nBiscuit,"a small, brown dog"\ncat,\n',
        "tag,description\nBiscuit,a small, brown dog\ncat\n",
        "Our words\n\nNAME;Description;\r\nBiscuit;a small, brown dog;\r\n;;\r\ncat;;\r\n",
        "Description\tnotes\tKeyword\na small, brown dog\tours\tBiscuit\n\t\tcat\n",
        'Motiv,description\nBiscuit,"a small,\nbrown dog"\ncat,\n',
    ],
)
def test_a_table_as_people_save_it(read, text):
    assert read(text) == {"Biscuit": "a small, brown dog", "cat": ""}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dog, cat, bird", "line 1: this line has several cells"),
        ("dog,a pet\ncat,another\n", "line 1: this line has several cells"),
        ("dog\ncat\nBiscuit\ta dog\n", "line 3: this line has several cells"),
        ("tag,description\n,a dog\n", "line 2: a tag has 1 to"),
        ('tag,description\ndog,"a pet\ncat,another\n', "line 2: a quote opens"),
        ("dog\n" + "x" * 1001, "line 2: a tag has 1 to"),
        ("\n".join(map(str, range(20_001))), "at most 20,000 tags"),
        ("dog\ncafé".encode("cp1252"), "line 2: this is not UTF-8"),
        ("dog".encode("utf-16"), "not UTF-8"),
        (b"PK\x03\x04", "is a spreadsheet"),
        ("# nothing\n", "has no tag"),
    ],
    ids=range(11),
)
def test_what_is_ambiguous_or_broken_is_refused_with_its_cause(read, text, message):
    with pytest.raises(RegiontagError, match=message):
        read(text)


WORDS = st.text('abé猫 ,;"|', min_size=1, max_size=8).map(clean_tag).filter(bool)


@given(st.dictionaries(WORDS, WORDS, min_size=1), st.sampled_from(",;\t"))
def test_any_table_that_a_spreadsheet_writes_is_read_back(read, words, delimiter):
    csv.writer(table := io.StringIO(), delimiter=delimiter).writerows(
        [("tag", "description"), *words.items()]
    )
    assert read(table.getvalue()) == words


def test_a_branch_is_its_leafs_context_unless_the_tag_has_a_meaning():
    assert texts_for("Food|Pears|Conference_Pear") == (
        "conference pear pears",
        "this is a photo of conference pear.",
    )
    assert texts_for("Pets|Biscuit", "A brown dog.") == ("a brown dog", "this is a photo of a brown dog.")


def test_starter_tags_are_distinct_leaves_that_are_not_ignored():
    tags = list(starter_tags())
    assert len({leaf_of(tag).lower() for tag in tags}) == len(tags) > 300
    assert all(
        tag == clean_tag(tag) and tag.count("|") == 1 and not is_ignored(tag, DEFAULT_IGNORED) for tag in tags
    )
