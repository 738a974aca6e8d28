import pytest
from hypothesis import given
from hypothesis import strategies as st

from regiontag.tagfiles.fields import KeywordFields
from regiontag_core.tag_names import DEFAULT_IGNORED, clean_tag, is_ignored, merge_tags, tag_key


@pytest.mark.parametrize(
    ("text", "tag"),
    [
        (" Animals | Bird ", "Animals|Bird"),
        ("Cafe\u0301", "Caf\u00e9"),
        ("sea\x00\tside\u00a0", "sea side"),
        ("|a||b|", "a|b"),
        (" | \ufeff", ""),
    ],
)
def test_clean_tag(text, tag):
    assert clean_tag(text) == tag


def test_case_and_unicode_form_do_not_count_but_accents_do():
    assert tag_key("CAFE\u0301") == tag_key("caf\u00e9") != tag_key("cafe")
    assert tag_key("STRASSE") == tag_key("Straße")


def test_merge_drops_what_a_hierarchy_repeats():
    tags = ["falcon", "Animals", "Animals|Bird", "Animals|Bird|Falcon", "sky", "SKY", "", "Pets|Bird"]
    assert merge_tags(tags) == ["Animals|Bird|Falcon", "sky", "Pets|Bird"]


@given(st.lists(st.text() | st.text("aAb| \u0301")))
def test_merging_twice_changes_nothing(texts):
    merged = merge_tags(texts)
    assert merge_tags(merged) == merged == [clean_tag(tag) for tag in merged]


@pytest.mark.parametrize("tag", ["darktable|format|jpg", "2019", "people|Marie Curie", "Personen|Familie|Jo"])
def test_ignored_at_first(tag):
    assert is_ignored(tag, DEFAULT_IGNORED)


@pytest.mark.parametrize(
    "tag", ["people", "747", "5000", "Fall 2023", "2019|Italy", "darktables", "Art|People"]
)
def test_not_ignored_at_first(tag):
    assert not is_ignored(tag, DEFAULT_IGNORED)


def test_a_pattern_covers_its_branch_only():
    tags = ["Places", "Places|Home", "places|home|Garden", "Places|Homeland"]
    assert [is_ignored(tag, {"Places|Home"}) for tag in tags] == [False, True, True, False]


def test_a_slash_is_a_level_unless_another_field_says_otherwise():
    fields = KeywordFields(piped=["Music|AC/DC"], slashed=["Music/AC/DC", "Places/Oslo"], flat=["Oslo"])
    assert fields.tags() == ["Music|AC/DC", "Places|Oslo"]
