import re

from playwright.sync_api import expect

from tests.dashboard.rig import Rig, card, expect_toast, press, undo


def tile(page, name):
    return page.locator(".tile", has=page.get_by_text(name, exact=True))


def class_row(page, label):
    return card(page, "Classes").get_by_role("row").filter(has=page.get_by_title(label, exact=True))


def scored(rig):
    """Of twenty answers `leak`, five are of time that is then labelled normal."""
    rig.teach().run(80).run(30, flow=6).run(10, flow=6)
    for start, end, label in [(120, 200, "normal"), (200, 230, "leak"), (230, 240, "normal")]:
        rig.label(start, end, label)
    return rig


def test_with_only_normal_taught_no_fault_is_tested(page, rig):
    rig.teach(leak=None).run(80).label(120, 200, "normal")
    rig.open(page, "model")
    expect(tile(page, "False alarms")).to_contain_text("of 40 healthy answers")
    for name in ("Faults found", "Recall"):
        expect(tile(page, name)).to_have_text(f"{name}–no fault tested yet")
    expect(page.locator(".tiles")).not_to_contain_text("100%")


def test_a_class_shows_its_false_answers_and_what_to_label_next(page, rig):
    scored(rig).open(page, "model")
    leak = class_row(page, "leak")
    expect(leak).to_contain_text("75% 5 of its 20 answers false")
    expect(leak).to_contain_text("15 of 15 named too few to judge")
    expect(leak).to_contain_text("label another")
    expect(tile(page, "Precision")).to_contain_text("5 of 20 fault names were false")
    expect(page.locator(".matrix td.bad").first).to_have_text("5")
    expect(page.locator(".history .js-line")).to_have_count(2)


def test_rules_are_listed_by_class(page, rig):
    rig.teach().open(page, "model")
    expect(page.locator(".rules .chip").first).to_be_visible()
    page.get_by_label("Rules of class").select_option("leak")
    expect(page.locator(".rules .chip", has_text="normal")).to_have_count(0)
    expect(page.locator(".rules > li").first).to_contain_text(re.compile("leakflow.*l/min.*Precision"))


def test_scores_follow_edited_labels_and_an_import(page, client, rig):
    scored(rig).open(page, "model")
    for left in (1, 0):
        page.get_by_role("button", name="Edit leak").first.click()
        page.get_by_role("dialog").get_by_label("Class").fill("seal leak")
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Edit leak")).to_have_count(left)
    expect(class_row(page, "seal leak")).to_contain_text("5 of its 20 answers false")
    client.import_model(rig.model, client.export_model(rig.model))
    expect(tile(page, "False alarms")).to_contain_text("no healthy time tested yet")


def test_classes_are_renamed_merged_and_marked_healthy(page, rig):
    def rename(old, new):
        press(page, f"Rename or merge {old}")
        page.get_by_label("New name").fill(new)
        page.keyboard.press("Enter")

    scored(rig).label(100, 120, "flushing")
    rig.open(page, "model")
    rename("leak", "drip/seep")
    expect(class_row(page, "drip/seep")).to_contain_text("5 of its 20 answers false")
    undo(page)
    press(page, "Mark healthy: flushing")
    expect(class_row(page, "flushing").locator(".badge.good")).to_have_text("healthy")
    assert "flushing" in rig.summary()["normal"]
    rename("flushing", "Normal")
    expect_toast(page, "Merged")
    expect(card(page, "Classes").locator(".chip")).to_have_text(["normal", "leak"])


def test_another_budget_is_tried_before_it_is_applied(page, rig):
    before = scored(rig).run(400).summary()["false_alarms"]
    rig.open(page, "model")
    page.get_by_label("Share of healthy windows").select_option("0.1")
    trial = rig.get("budget", false_alarms=0.1).json()["unlabelled"]
    assert trial["tried"] > trial["present"]
    expect(page.get_by_role("row", name="Unlabelled windows").get_by_role("cell")).to_have_text(
        [f"{trial[budget]} of 210" for budget in ("present", "tried")]
    )
    assert rig.summary()["false_alarms"] == before
    press(page, "Apply")
    expect_toast(page, "10%")
    assert rig.summary()["false_alarms"] == 0.1
    undo(page)
    assert rig.summary()["false_alarms"] == before


def test_every_streams_labels_are_listed(page, client, model):
    for name in ("one", "two"):
        rig = Rig(client, model, name).teach()
    rig.open(page, "model")
    page.get_by_label("Labels of class").select_option("leak")
    expect(card(page, "Labels").get_by_role("link")).to_have_text(
        ["two · 80 s to 100 s", "one · 80 s to 100 s"]
    )


def test_the_matrix_of_22_long_names_is_readable_on_a_phone(page, client, model):
    client.create_model(model)
    names = [f"a fault of the outboard drive-end bearing, kind {number}" for number in range(10, 32)]
    client.learn(model, [{"x": number + 0.01 * turn} for turn in range(4) for number in range(22)], 4 * names)
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"{client.url}/#/model?model={model}")
    matrix = card(page, "Confusion matrix")
    expect(matrix.get_by_role("listitem")).to_have_text([re.compile(name) for name in names])
    last_count = matrix.get_by_role("row").last.get_by_role("cell").last.bounding_box()
    assert (
        last_count["x"] + last_count["width"] <= 375 == page.evaluate("document.documentElement.scrollWidth")
    )
