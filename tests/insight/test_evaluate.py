import csv
import json
import os
import shutil
from statistics import fmean

import lxml.html
import pytest
from sklearn.metrics import average_precision_score

from regiontag import Collection, RegiontagError
from regiontag.actions.evaluate import trials
from tests.support import run

METHOD = "texture-only"
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def tagged(data, tmp_path_factory):
    """Three each of bus, dinosaur and horse. The tests share its warm process, and do not change it."""
    folder = tmp_path_factory.mktemp("evaluated")
    for tag, first in {"bus": 300, "dinosaur": 400, "horse": 700}.items():
        (folder / "photos" / tag).mkdir(parents=True)
        for number in range(first, first + 3):
            shutil.copy(
                data / "corel1k" / "tagged" / f"{number}.jpg", folder / "photos" / tag / f"{tag}-{number}.jpg"
            )
    with Collection(folder / "collection", processes=1) as opened:
        opened.add(folder / "photos", folder_tags=True, method=METHOD)
        yield opened


def truth_table(library, tag_of=lambda name: name):
    rows = [
        f"untagged/{path.name},{tag_of(path.name.partition('-')[0])}" for path in library.glob("untagged/*")
    ]
    (library / "truth.csv").write_text(
        "\n".join(["path,tags", *sorted(rows), ""]), "utf-8", "surrogateescape"
    )
    return library / "truth.csv"


def class_of(path):
    return os.path.basename(path).partition("-")[0]


def test_search_figures_are_those_of_the_search_command(tagged, monkeypatch):
    monkeypatch.setattr(trials, "_HITS_HELD_AT_ONCE", 40)
    scores = tagged.evaluate(methods=METHOD, task="search", at=2).methods[0].search
    marks = [
        [class_of(hit.path) == class_of(each.query) for hit in each.results]
        for each in tagged.search([each.path for each in tagged.entries()], method=METHOD)
    ]
    assert (scores.queries, scores.searched) == (9, 9)
    assert scores.precision == pytest.approx(fmean(fmean(each[:2]) for each in marks))
    expected = fmean(average_precision_score(each, range(8, 0, -1)) for each in marks)
    assert scores.mean_average_precision == pytest.approx(expected)
    assert [(row.tag, row.queries) for row in scores.by_tag] == [("bus", 3), ("dinosaur", 3), ("horse", 3)]


def test_the_truth_is_not_added_never_votes_and_gives_the_figures_of_annotate(collection, library):
    collection.add(library / "tagged", tags=library / "tags.csv", method=METHOD)
    shutil.rmtree(library / "tagged")  # The stored descriptors are enough.

    def state():
        return collection.entries(), [job.id for job in collection.jobs()], collection.proposals()

    before, truth = state(), truth_table(library, str.upper)
    scores = collection.evaluate(methods=METHOD, truth=truth, task="annotate").methods[0].annotate
    assert state() == before
    given = [
        (class_of(each.path), [t.tag for t in each.tags])
        for each in collection.annotate(library / "untagged", method=METHOD)
    ]
    assert scores.first_right == fmean(tags[0] == right for right, tags in given) > 0.5
    assert scores.recall == fmean(right in tags for right, tags in given)

    truth = truth_table(library, lambda name: f"secret {name}")
    both = collection.evaluate(methods=METHOD, truth=truth).methods[0]
    assert [row.proposed for row in both.annotate.by_tag] == [0, 0, 0]
    assert (both.search.queries, both.search.searched) == (6, 15)

    collection.accept(library / "tagged" / "bus-0.jpg", "only here")
    left_out = collection.evaluate(methods=METHOD, task="annotate").methods[0].annotate
    right = {row.tag: row.right for row in left_out.by_tag}
    assert (right["only here"], right["dinosaur"]) == (0, 3)


def test_auto_has_a_calibration_error(tagged):
    scores = tagged.evaluate(methods="auto", top=1, at=2).methods[0]
    assert scores.annotate.tag_f1 == scores.search.precision == 1
    calibration = scores.annotate.calibration
    assert sum(count for count, _, _ in calibration.bins) == 9
    assert calibration.error_at_top == pytest.approx(
        1 - sum(n * score for n, score, _ in calibration.bins) / 9
    )


def test_a_sample_is_stated(tagged):
    evaluation = tagged.evaluate(methods=METHOD, sample=4)
    assert evaluation.methods[0].annotate.queries == evaluation.methods[0].search.queries == 4
    assert "Search is measured on a fixed sample of 4 of 9 photos." in evaluation.notes
    assert not evaluation.failures


def test_the_report_stands_alone_and_keeps_names_as_text(tagged, library, tmp_path):
    (library / "untagged" / "bus-3.jpg").rename(library / "untagged" / "bus-<b>.jpg")
    truth = truth_table(library, lambda name: f"{MARKUP} 猫" if name == "bus" else name)
    truth.write_text(truth.read_text("utf-8") + "gone.jpg,bus\n", "utf-8")
    evaluation = tagged.evaluate(methods=METHOD, truth=truth)
    evaluation.write_report(tmp_path / "report.html")
    page = lxml.html.parse(tmp_path / "report.html").getroot()
    assert [each.path for each in evaluation.failures] == [str(library / "gone.jpg")]
    assert all(text in page.text_content() for text in (f"{MARKUP} 猫", "bus-<b>.jpg", "gone.jpg"))
    addresses = page.xpath("//@src | //@href")
    assert addresses and all(each.startswith("data:image/jpeg;") for each in addresses)
    assert page.xpath("//svg//polyline") and not page.xpath("//script | //b | //@onerror")
    with pytest.raises(RegiontagError, match=r"must end in \.html"):
        evaluation.write_report(library / "tags.csv")


def test_what_cannot_be_measured_is_refused(collection, library):
    collection.open(create=True)
    (library / "none.csv").write_text("path,tags\ngone.jpg,bus\n")
    for options, message in [
        ({}, "too few photos"),
        ({"methods": "best"}, "there is no method"),
        ({"task": "all"}, "annotate, search or both"),
        ({"at": 0}, "at least 1"),
        ({"truth": library / "none.csv"}, "no readable photo"),
        ({"methods": METHOD, "keypoints": "surf"}, "keypoints are sift"),
    ]:
        with pytest.raises(RegiontagError, match=message):
            collection.evaluate(**options)


def test_the_command_prints_one_result_in_every_format(tagged, tmp_path):
    expected = tagged.evaluate(methods=METHOD)

    def printed(*options):
        return run(
            "evaluate", "--method", METHOD, "--collection", tagged.location, *options, cwd=tmp_path
        ).stdout

    assert json.loads(printed("--format", "json")) == json.loads(json.dumps(expected.to_json()))
    rows = {
        (row["task"], row["measure"]): row["value"]
        for row in csv.DictReader(printed("--format", "csv").splitlines())
    }
    assert float(rows["search", "curve_area"]) == pytest.approx(
        expected.methods[0].search.curve_area, abs=1e-6
    )
    assert (
        f"{100 * expected.methods[0].annotate.f:.1f}" in printed("--report", "r.html").splitlines()[2].split()
    )
    assert (tmp_path / "r.html").stat().st_size
