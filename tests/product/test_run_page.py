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
    assert cli("guard", "rescore", tmp_path / "r.jsonl", "--out", tmp_path / "out").code == 0
    page.goto((tmp_path / "out/report.html").as_uri())
    count = page.locator("#count")
    expect(page.locator(".advice")).to_contain_text("Use Mine")
    expect(count).to_have_text("60 of 60 problems")
    page.click("#more")
    expect(page.locator(".problem")).to_have_count(50)
    expect(page.locator(".problem").nth(25)).to_be_focused()
    for choose in (
        lambda: page.select_option("#against", "<i>theirs"),
        lambda: page.select_option("#status", "wrong"),
        lambda: page.check("#disputed"),
    ):
        choose()
        expect(count).to_have_text("7 of 60 problems")
        page.click("button[type=reset]")
        expect(count).to_have_text("60 of 60 problems")
    page.fill("#search", "ONERROR")
    expect(page.locator(".problem")).to_contain_text(MARKUP)
    expect(page.locator("mark")).to_have_text("onerror")
    assert page.title() != "ran" and not page.locator("#problems img, dl i, .advice i").count()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_filters_lie_in_the_address_and_models_are_compared(page, cli, tmp_path):
    long = "a_prompt_with_a_name_that_is_far_too_long_for_a_plot"
    rows = [
        {"question": f"Q{n}?", "expected": "1", "model": model, "strategy": name}
        | {"text": f"Answer: {int(n >= wrong)}"}
        for n in range(30)
        for model, name, wrong in (
            ("a/bot", "简洁", 0), ("a/bot", long, 4), ("b/bot", "简洁", 20), ("b/bot", long, 20)
        )
    ]  # fmt: skip
    (tmp_path / "r.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert cli("guard", "rescore", tmp_path / "r.jsonl", "--out", tmp_path / "out").code == 0
    address, count = (tmp_path / "out/report.html").as_uri(), page.locator("#count")
    page.goto(f"{address}?task=task&strategy=简洁&against={long}")
    expect(count).to_have_text("4 of 30 problems")
    expect(page.locator(".advice").first).to_contain_text("a/bot is the better model")
    expect(page.locator("main")).to_contain_text("In the plots, strategy 2 is 简洁.")
    page.click("button[type=reset]")
    expect(count).to_have_text("30 of 30 problems")
    page.select_option("#rival", "*")
    page.goto("about:blank")
    page.go_back()
    expect(count).to_have_text("20 of 30 problems")
    assert page.url.endswith("?rival=*") and page.input_value("#rival") == "*"


def test_search_finds_aliases_and_headings_and_each_reply_shows_its_vote(page, cli, tmp_path):
    rows = [
        {
            "id": name,
            "question": f"Where is {n}?",
            "expected": "Corfu",
            "aliases": alias,
            "text": text,
        }
        for n, (name, alias) in enumerate([("ferry", "Kerkyra"), ("barge", "Scheria")])
        for text in ("Answer: Corfu", "Thanks for asking. Malta.")
    ]
    (tmp_path / "r.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert cli("guard", "rescore", tmp_path / "r.jsonl", "--out", tmp_path / "out").code == 0
    page.goto((tmp_path / "out/report.html").as_uri())
    for words in ("kerkyra", "task, problem barge"):
        page.fill("#search", words)
        expect(page.locator("#count")).to_have_text("1 of 2 problems")
    expect(page.locator(".reply").first).to_contain_text("Its votecorfu")
    expect(page.locator(".reply").last).to_contain_text("no answer can be read")
