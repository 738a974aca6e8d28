"""The page in real Chromium."""

import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.serving import served
from regiontag import Collection

NAMES = ".proposals .tile:visible .name"


def open_tag(page, site, tag):
    page.goto(f"{site.address}#review?tag={tag}")
    names = site.proposed(tag)
    expect(page.locator(NAMES)).to_have_text(names)
    return names


def tile(page, name):
    return page.locator(".tile", has_text=name)


def test_review_and_undo_by_mouse_and_keyboard(page, site):
    names = open_tag(page, site, "bus")
    assert sorted(names[:5]) == [f"bus-{number}.jpg" for number in range(2, 7)]

    tile(page, names[0]).get_by_label("Accept").click()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("r")
    tile(page, names[2]).locator("img").click()
    tile(page, names[4]).locator("img").click(modifiers=["Shift"])
    expect(page.locator(".selection-bar")).to_contain_text("3 selected")
    page.keyboard.press("a")
    expect(page.locator("#toast")).to_contain_text("Accepted “bus” for 3 pictures")
    assert site.decided() == {(name, "bus"): name != names[1] for name in names[:5]}
    expect(tile(page, names[3])).to_be_hidden()

    page.locator("#toast").get_by_text("Undo").click()
    expect(tile(page, names[3])).to_be_visible()
    assert site.decided() == {(names[0], "bus"): True, (names[1], "bus"): False}
    page.keyboard.press("u")
    page.keyboard.press("Control+z")
    expect(page.locator("#undo-button")).to_be_disabled()
    assert site.decided() == {}
    expect(tile(page, names[0])).to_be_visible()


def test_the_threshold_accepts_what_is_above_it(page, site):
    open_tag(page, site, "bus")
    page.get_by_label("Threshold").fill("0.5")
    above = [each for each in site.get("proposals", tag="bus")["items"] if each["score"] >= 0.5]
    expect(page.locator(".above-count")).to_have_text(f"{len(above)} above")
    page.get_by_role("button", name="Accept above").click()
    expect(page.locator("#toast")).to_contain_text("Accepted")
    assert {each.id for each in site.collection.decisions()} == {each["id"] for each in above}


def test_a_new_tag_that_looks_like_html_stays_text_and_is_proposed(page, site):
    tag = '<img src=x onerror="alert(1)"> & dino'
    page.goto(f"{site.address}#photos")
    tile(page, "dinosaur-0.jpg").locator("img").click()
    page.get_by_label("Add a tag").fill(tag)
    page.keyboard.press("Enter")
    expect(page.locator(".chip.carried")).to_have_text(tag)
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Review").click()
    page.locator(".tag-list a", has_text=tag).click()
    expect(page.locator("h1")).to_have_text(tag)
    expect(tile(page, "dinosaur-1.jpg")).to_be_visible()
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_a_box_finds_that_part_of_the_photo(page, site):
    def drag(left, right):
        area = page.locator(".box-picker").bounding_box()
        page.mouse.move(area["x"] + left * area["width"] + 1, area["y"] + 1)
        page.mouse.down()
        page.mouse.move(area["x"] + right * area["width"], area["y"] + area["height"] + 20)
        with page.expect_request("**/api/search") as asked:
            page.mouse.up()
        return asked.value.post_data_json["box"]

    best = page.locator(".hits .name").first
    page.goto(f"{site.address}#search")
    tile(page, "pair.jpg").locator("img").click()
    expect(best).to_be_visible()
    assert drag(0, 0.5) == pytest.approx([0, 0, 768, 512], abs=12)
    expect(best).to_have_text("bus-0.jpg")
    assert drag(0.5, 1) == pytest.approx([768, 0, 768, 512], abs=12)
    expect(best).to_have_text("horse-0.jpg")
    page.get_by_label("Tag", exact=True).select_option("bus")
    expect(page.locator(".hits .name")).to_have_count(2)


def test_an_upload_is_searched_for_and_its_hit_explained(page, site):
    name, content = "<b>query<b>.jpg", (site.photos / "bus-3.jpg").read_bytes() + b"\0"
    page.goto(f"{site.address}#search")
    page.set_input_files("input[type=file]", {"name": name, "mimeType": "image/jpeg", "buffer": content})
    expect(page.locator(".query h2")).to_have_text(name)
    expect(page.locator(".hits .name").first).to_have_text("bus-3.jpg")
    expect(tile(page, "bikes.mp4").filter(has_text="0:01.2–0:03.0")).to_be_visible()
    page.get_by_label("Why?").first.click()
    expect(page.locator("figcaption .name")).to_have_text([name, "bus-3.jpg"])
    assert page.locator(".layer.keypoints .match").count() > 10


def test_a_tag_is_explained_by_its_supporters_with_switchable_overlays(page, site):
    name = open_tag(page, site, "horse")[0]
    tile(page, name).get_by_label("Why?").click()
    dialog = page.get_by_role("dialog", name="Why “horse”?")
    expect(dialog.locator(".pair image")).to_have_count(2)
    supporters = [each.get_attribute("alt") for each in dialog.locator(".supporters img").all()]
    assert sorted(supporters) == ["horse-0.jpg", "horse-1.jpg"]
    for label, kind in (("Texture areas", "texture"), ("Significant regions", "regions")):
        expect(dialog.locator(f".layer.{kind}")).to_have_count(0)
        dialog.get_by_label(label).check()
        expect(dialog.locator(f".layer.{kind} .area").first).to_be_visible()
    dialog.get_by_label("Keypoint matches").uncheck()
    expect(dialog.locator(".layer.keypoints")).to_have_count(0)
    dialog.locator(".supporters button").last.click()
    expect(dialog.locator("figcaption .name")).to_have_text([name, supporters[-1]])


def test_every_view_fits_a_phone(page, site):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(site.address)
    views = {
        "Teach": ".tag-editor",
        "Photos": ".tile",
        "Search": ".tile",
        "Activity": ".job",
        "Review": ".tile",
    }
    for view, content in views.items():
        page.get_by_role("link", name=view).click()
        expect(page).to_have_title(f"{view} · regiontag")
        expect(page.locator(content).first).to_be_visible()
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360
    page.get_by_role("link", name="Duplicates").click()
    page.get_by_role("button", name="Find duplicates").click()
    expect(page.locator(".group", has_text="twin.jpg")).to_contain_text("horse-0.jpg")


def test_duplicates_say_how_they_relate_and_what_was_not_compared(page, data, tmp_path):
    drive = tmp_path / "drive"
    drive.mkdir()
    photo = Image.open(data / "corel1k/tagged/300.jpg")
    photo.save(drive / "bus.jpg")
    photo.reduce(2).transpose(Image.Transpose.ROTATE_90).save(drive / "turned.png")
    with Collection(tmp_path / "collection", processes=1) as collection:
        collection.add(drive)
    with served(collection.location) as address:
        page.goto(f"{address}#duplicates")
        page.get_by_role("button", name="Find duplicates").click()
        expect(page.locator(".group .badge")).to_have_text(["Largest", "Turned"])
        expect(page.locator(".group .pixels")).to_have_text(["384 × 256", "128 × 192"])

        drive.rename(tmp_path / "unplugged")
        page.get_by_role("button", name="Look again").click()
        expect(page.get_by_role("heading", name="The answer is incomplete")).to_be_visible()
        expect(page.locator(".not-compared .path")).to_have_text(
            [str(drive / "bus.jpg"), str(drive / "turned.png")]
        )
        answer = page.request.post(f"{address}api/duplicates")
        assert (answer.json(), answer.headers["files-not-compared"]) == ([], "2")


def test_a_token_an_unscored_collection_an_html_name_and_a_lost_server(page, data, tmp_path):
    name = "<img src=x onerror=alert(1)>.jpg"
    shutil.copyfile(data / "corel1k/tagged/300.jpg", tmp_path / name)
    with Collection(tmp_path / "collection", processes=1) as collection:
        collection.add(tmp_path / name, method="texture-only")
    with served(collection.location, "--token", "open sesame") as address:
        page.goto(address)
        expect(page.get_by_text("Nothing to learn from yet")).to_be_visible()
        assert "sesame" not in page.url
        page.get_by_role("link", name="Tag a photo").click()
        expect(page.locator(".caption .name").first).to_have_text(name)
    page.get_by_role("link", name="Teach").click()
    expect(page.locator(".state.failed")).to_contain_text("The server cannot be reached")


def test_an_untagged_collection_gets_starter_tags_whose_reason_is_their_name(page, data, tmp_path):
    with Collection(tmp_path / "collection", processes=1) as collection:
        collection.add(data / "corel1k/tagged/300.jpg", method="auto")
    with served(collection.location) as address:
        page.goto(address)
        page.get_by_role("button", name="Propose everyday tags").click()
        page.locator(".tag-list a", has_text="Vehicles › Bus").click()
        tile(page, "300.jpg").get_by_label("Why?").click()
        expect(page.locator(".reason")).to_contain_text("because the picture fits the tag’s name.")
        expect(page.locator(".why .alone img")).to_be_visible()


def test_a_long_grid_pages_in_and_asks_before_deciding_what_is_not_shown(page, tmp_path, data):
    with Collection(tmp_path / "collection") as collection:
        photos = sorted((data / "corel5k/untagged").iterdir())[:190]
        collection.add(photos, method="texture-only")
        collection.accept(photos[0], "tag 0")
        collection.annotate(method="texture-only")
        total = collection.review().proposals("tag 0").total
        with served(collection.location) as address:
            page.goto(address)
            expect(page.locator(".tile")).to_have_count(60)
            page.locator(".pager").scroll_into_view_if_needed()
            expect(page.locator(".tile")).to_have_count(120)
            page.get_by_label("Threshold").fill("0")
            page.get_by_role("button", name="Reject above").click()
            page.get_by_role("dialog", name=f"Reject {total} proposals?").get_by_text(
                "Reject", exact=True
            ).click()
            expect(page.get_by_text("All reviewed")).to_be_visible()
        assert [each.accepted for each in collection.decisions()] == [True] + [False] * total
