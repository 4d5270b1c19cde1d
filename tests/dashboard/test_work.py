from playwright.sync_api import expect

from tests.dashboard.rig import Rig, card, expect_toast, press, undo


def alarms(page):
    return card(page, "Alarms").get_by_role("listitem")


def test_an_alarm_is_acknowledged_or_shelved_with_one_click(page, rig):
    rig.teach().run(20).run(20, flow=6)
    page.goto(rig.address(""))
    expect(page.get_by_role("heading", level=1)).to_have_text("1 alarm needs you")
    for verb, field in [("Acknowledge", "acknowledged"), ("Shelve", "shelved_until")]:
        press(alarms(page), verb)
        expect(card(page, "Alarms")).to_contain_text("1 stream is still in alarm")
        assert rig.alarms()[0][field]
        undo(page)
        expect(alarms(page)).to_contain_text("leak")
        assert not rig.alarms()[0][field]


def test_alarms_are_confirmed_and_corrected_from_the_keyboard(page, rig):
    rig.teach().run(20).run(20, flow=6).run(20).run(20, temperature=70).run(20)
    rig.open(page, "work")
    press(page, "Acknowledge the 2 that are over")
    expect(alarms(page)).to_have_count(0)
    page.keyboard.press("u")
    expect(alarms(page)).to_have_count(2)
    page.keyboard.press("j")
    page.keyboard.press("c")
    expect(alarms(page)).to_have_count(1)
    expect(alarms(page)).to_be_focused()
    page.keyboard.press("e")
    page.keyboard.type("overheating\n")
    expect(page.get_by_role("heading", level=1)).to_have_text("No alarm needs you")
    assert rig.labels()[2:] == [(140, 160, "leak"), (180, 200, "overheating")]

    page.keyboard.press("u")
    expect(alarms(page)).to_have_count(1)
    press(alarms(page), "No fault")
    expect(alarms(page)).to_have_count(0)
    assert rig.labels()[3:] == [(180, 200, "normal")]


def test_a_suggested_range_is_labelled_with_one_click(page, client, model):
    Rig(client, model).teach()
    spare = Rig(client, model, stream="spare").run(200)
    spare.open(page, "work")
    item = card(page, "Worth labelling").get_by_role("listitem").filter(has_text="spare").first
    press(item, "Label normal")
    expect_toast(page, "Labelled “normal”")
    [(start, end, label)] = spare.labels()
    assert label == "normal" and end > start
