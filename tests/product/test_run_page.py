"""The page of a guard run, in a real browser."""

import json

from playwright.sync_api import expect

MARKUP = "</script><img src=x onerror=\"document.title='ran'\"> <b>bold</b>"


def test_replies_can_be_searched_and_compared_and_stay_text(page, cli, tmp_path):
    rows = [
        {
            "question": f"Question {n}?",
            "expected": "ok",
            "strategy": name,
            "text": f"Answer: {said}",
        }
        for n in range(60)
        for name, said in (("Mine", "ok"), ("<i>theirs", "not ok" if n < 7 else "ok"))
    ]
    rows[0]["text"] = f"{MARKUP}\nAnswer: ok"
    (tmp_path / "r.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert cli("guard", "rescore", tmp_path / "r.jsonl", "--out", tmp_path).code == 0
    page.goto((tmp_path / "report.html").as_uri())
    count = page.locator("#count")
    expect(page.locator(".advice")).to_contain_text("Use Mine")
    expect(count).to_have_text("60 of 60 problems")
    page.click("#more")
    expect(page.locator(".problem")).to_have_count(50)
    for choose in (
        lambda: page.select_option("#one", "<i>theirs"),
        lambda: page.select_option("#status", "wrong"),
        lambda: page.check("#disputed"),
    ):
        choose()
        expect(count).to_have_text("7 of 60 problems")
        page.click("button[type=reset]")
        expect(count).to_have_text("60 of 60 problems")
    page.fill("#search", "ONERROR")
    expect(page.locator(".problem")).to_contain_text(MARKUP)
    assert page.title() != "ran" and not page.locator("#problems img, dl i, .advice i").count()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
