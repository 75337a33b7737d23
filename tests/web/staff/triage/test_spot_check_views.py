from tests.fixtures.screens import press
from tests.fixtures.spot_checks import drawn
from tests.fixtures.triage import say, statuses, triage_rule, use_rules


def test_wrong_does_what_the_screen_said_and_shows_in_the_history(screen, agent):
    use_rules(triage_rule())
    older = say(agent, "Lives in Leeds", subject="town")
    newer = say(agent, "Moved to York", subject="town", run="r2")
    page = screen.get(f"/claims/spot-checks/{drawn()[1].pk}/")
    assert "Lives in Leeds" in page.text.partition("This comes back:")[2]
    assert statuses(older, newer) == ["superseded", "active"]
    assert "What it replaced is back." in press(screen, page, "No, wrong").text
    assert statuses(older, newer) == ["active", "rejected"]
    assert "Answered a spot check" in screen.get("/decisions/").text
    for path in (f"/memories/{newer.pk}/", f"/owners/{newer.owner_id}/timeline/"):
        assert screen.get(path).status_code == 200
