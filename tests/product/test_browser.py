"""The report, opened from disk in a real browser."""

import functools
import re
from pathlib import Path
from urllib.parse import unquote, urlparse
from urllib.request import url2pathname

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

from memfront import report
from memfront.core import stats
from memfront.report import catalogue, ledger, summary

PAGES = ["index", "claims", *(notebook.name for notebook in catalogue.notebooks())]
PAPERS = ["support", "parity", "memory", "guard"]
BOLD = "rows => rows.filter(r => getComputedStyle(r).fontWeight > 500).map(r => r.innerText)"
ROWS = "#claims tbody tr:visible"


@pytest.fixture
def visit(page, smoke_run):
    return lambda address: page.goto(f"{(smoke_run / 'reports').as_uri()}/{address}")


@pytest.fixture(scope="module")
def claims(smoke_run):
    return pd.read_csv(smoke_run / "data/results/claims.csv", index_col="id")


@functools.cache
def text_of(path):
    return path.read_text("utf-8")


@pytest.mark.parametrize("name", PAGES)
def test_a_page_opens_from_disk_and_fits_a_phone(page, visit, name):
    visit(f"{name}.html")
    assert page.locator("h1").count() == 1
    assert page.locator("#failing-cell").count() == 0
    images = page.eval_on_selector_all("img", "all => all.map(i => [i.alt, i.naturalWidth])")
    assert all(len(alt) > 12 and width for alt, width in images)
    ids = page.eval_on_selector_all("[id]", "all => all.map(e => e.id)")
    assert len(set(ids)) == len(ids)
    for link in set(page.eval_on_selector_all("a", "all => all.map(a => a.href)")):
        if (address := urlparse(link)).scheme == "file":
            target = Path(url2pathname(address.path))
            assert target.is_file()
            assert not address.fragment or f'id="{unquote(address.fragment)}"' in text_of(target)
    prose = "".join(page.locator("main > p").all_inner_texts())
    assert "$$" not in prose and "\\frac" not in prose
    assert not page.locator("th, td").get_by_text("by_construction").count()

    page.set_viewport_size({"width": 375, "height": 700})
    page.eval_on_selector_all("details", "all => all.forEach(d => d.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    right = "all => all.map(e => e.getBoundingClientRect().right)"
    assert max(page.eval_on_selector_all("img, .verdict, h1", right)) <= 375
    uncued = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).length"
    page.evaluate("new Promise(r => requestAnimationFrame(() => requestAnimationFrame(r)))")
    assert not page.eval_on_selector_all("div.scroll:not(.more)", uncued)


def test_the_front_page_says_what_each_paper_concludes_and_what_we_found(page, visit, claims):
    visit("index.html")
    overview = page.locator(".overview")
    assert overview.locator("li").count() == 4
    assert sum(overview.bounding_box()[side] for side in ("y", "height")) <= 900
    for paper in report.published("papers").itertuples():
        section = page.locator(f"#{paper.paper}")
        own = claims[(claims.paper == paper.paper) & claims.headline]
        for words in (paper.concludes, summary.tally(own), *own.statement):
            expect(section).to_contain_text(words)
        assert section.locator("h2 a").get_attribute("href") == paper.url
        assert paper.paper == "guard" or "/blob/" in paper.url or "github.io" in paper.url
        assert ("Qwen" in section.locator("dl").inner_text()) == (paper.paper in PAPERS[2:])
        expect(section.locator("dl")).to_contain_text(paper.found)
        assert ("SmolLM" in section.locator("dl").inner_text()) == (paper.paper in PAPERS[2:])
        picture = section.locator("img")
        pixels = imread(url2pathname(urlparse(picture.evaluate("i => i.src")).path)).shape[1]
        assert picture.bounding_box()["width"] > 0.6 * pixels  # text of 10 px or more


@pytest.mark.parametrize("paper", PAPERS)
def test_a_tally_equals_its_list_and_hides_no_doubt(page, visit, claims, paper):
    visit("index.html")
    own, listed = claims[claims.paper == paper], 0
    for heading in page.locator(f"#{paper} h3", has_text=re.compile("^Its .*claims.*:")).all():
        count = heading.locator("+ ul li").count()
        assert sum(map(int, re.findall(r"\d+", heading.inner_text()))) == count
        listed += count
    assert listed == (own.headline | own.verdict.isin([*ledger.FAILING, "inconclusive"])).sum()
    bar = page.locator(f'.overview li:has([href="#{paper}"]) .bar').inner_text()
    assert sum(map(int, re.findall(r"\d+", bar))) == own.headline.sum()


def test_outcomes_can_be_searched_for_and_papers_are_in_order(page, visit, claims):
    visit("claims.html")
    for word, verdicts in [("undecided", ["inconclusive"]), ("failed", ledger.FAILING)]:
        page.get_by_role("searchbox").fill(word)
        found = page.locator(ROWS).evaluate_all("rows => rows.map(row => row.dataset.id)")
        assert set(claims.index[claims.verdict.isin(verdicts)]) <= set(found)
        assert 0 < len(found) < len(claims) / 4
    assert [text[:2] for text in page.locator("[name=paper] option").all_inner_texts()[1:]] == [
        "1.", "2.", "3.", "4.",
    ]  # fmt: skip


def test_a_verdict_on_a_model_has_one_unit_a_marked_row_a_plot_and_its_replies(page, visit, claims):
    judged = claims.query("paper == 'guard' and verdict != 'not_run'")
    assert len(judged := judged.dropna(subset="model")) and judged.placebo.notna().all()
    for claim in judged.itertuples():
        visit(f"{claim.notebook}.html#claim-{claim.Index}")
        landing, figure = page.locator(".landing:visible"), page.locator("figure:has(:target)")
        expect(landing).to_contain_text(re.compile(r"(paper|reading): [^.]* points|\.5 points"))
        (row,) = figure.locator("tbody tr").evaluate_all(BOLD)
        assert stats.rounded(100 * claim.measured, "+.1f") in row
        assert landing.locator(".forest circle").count() and landing.locator(".placebo").count()
        assert landing.locator(".axis text").count() > 1
    visit("44_guard_checks.html#claim-guard_arc")
    page.locator(".landing:visible").get_by_text("Read the replies").click()
    page.wait_for_url("**/guard_replies.html?task=arc&strategy=M3&against=M0*")
    page.get_by_role("link", name=re.compile("report", re.IGNORECASE)).first.click()
    page.wait_for_url("**/reports/*.html*")


@pytest.mark.parametrize(
    ("kind", "id", "form"),
    [
        ("finding", "guard_bon_corrected", ".4f"),
        ("claim", "parity_t1_mask_energy", ",.0f"),
        ("claim", "parity_t3_scan_energy", ",.0f"),
    ],
)
def test_evidence_shows_the_number_that_it_decides(page, visit, smoke_run, kind, id, form):
    own = pd.read_csv(smoke_run / f"data/results/{kind}s.csv", index_col="id").loc[id]
    visit(f"{own.notebook}.html#{kind}-{id}")
    (row,) = page.locator("figure:has(:target) tbody tr").evaluate_all(BOLD)
    assert format(own.measured, form) in row


def test_an_interval_keeps_its_sign_and_a_notebook_opens_with_its_answer(page, visit):
    visit("41_guard_factorial.html")
    assert not re.search(r"[+-]0(\.0)?[%) ]", " ".join(page.locator("td").all_inner_texts()))
    expect(page.get_by_text("The answer.")).to_be_in_viewport()
    widths = "all => all.map(e => e.scrollWidth - e.clientWidth)"
    assert max(page.eval_on_selector_all("pre.printed", widths)) <= 1


@pytest.mark.parametrize("kind", ["PNG", "SVG"])
def test_a_figure_is_downloaded(page, visit, smoke_run, kind):
    visit("41_guard_factorial.html")
    with page.expect_download() as started:
        page.get_by_role("link", name=kind).first.click()
    saved = smoke_run / "figures" / started.value.suggested_filename
    assert Path(started.value.path()).read_bytes() == saved.read_bytes()


def test_addresses_and_badges_are_printed(page, visit):
    visit("index.html")
    page.emulate_media(media="print")
    after = "link => getComputedStyle(link, '::after').content"
    assert "https://" in page.locator("#support h2 a").evaluate(after)
    exact = "badge => getComputedStyle(badge).printColorAdjust"
    assert page.locator(".verdict").first.evaluate(exact) == "exact"


def test_search_and_filters_narrow_the_claims_and_survive_a_reload(page, visit, claims):
    visit("claims.html")
    expect(page.locator(ROWS)).to_have_count(len(claims))
    page.get_by_role("searchbox").fill("prange")
    found = page.locator(ROWS).evaluate_all("rows => rows.map(row => row.dataset.id)")
    assert set(claims.index[claims.statement.str.contains("Prange")]) <= set(found)
    assert 0 < len(found) < 20
    page.get_by_role("searchbox").fill("")
    page.locator("[name=verdict]").select_option("fails")
    expect(page.locator(ROWS)).to_have_count(claims.verdict.isin(ledger.FAILING).sum().item())
    page.locator("[name=verdict]").select_option("reproduced")
    page.locator("[name=paper]").select_option("support")
    page.locator("[name=kind]").select_option("table_cell")
    page.reload()
    chosen = claims.query("verdict == 'reproduced' and paper == 'support' and kind == 'table_cell'")
    expect(page.locator(ROWS)).to_have_count(len(chosen))


def test_a_count_on_the_front_page_leads_to_that_many_claims(page, visit):
    visit("index.html")
    link = page.locator("#parity .counts a").first
    number = int(link.inner_text())
    link.click()
    page.wait_for_url("**/claims.html?*")
    expect(page.locator(ROWS)).to_have_count(number)


def test_without_scripts_every_claim_is_listed(browser, smoke_run, claims):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto((smoke_run / "reports/claims.html").as_uri())
        assert page.locator(ROWS).count() == len(claims)
        assert not page.locator("#filters").is_visible()


def test_every_measured_claim_names_evidence_that_its_page_has(smoke_run, claims):
    measured = claims[claims.verdict != "not_run"]
    assert not list(measured.index[measured.evidence.isna()])
    for name, _, anchor in set(measured.evidence.str.partition("#").itertuples(index=False)):
        assert re.search(f'<figure[^>]* id="{anchor}"', text_of(smoke_run / "reports" / name))


@pytest.mark.parametrize("width", [390, 1280])
def test_headline_and_failing_claims_land_on_their_evidence(page, visit, claims, width):
    page.set_viewport_size({"width": width, "height": 800})
    chosen = claims[
        (claims.headline | claims.verdict.isin(ledger.FAILING)) & claims.evidence.notna()
    ]
    assert len(chosen)
    visit("claims.html")
    link = "rows => rows.map(r => [r.dataset.id, r.querySelector('a').href])"
    links = dict(page.eval_on_selector_all("#claims tbody tr", link))
    for claim in chosen.itertuples():
        page.goto(links[claim.Index])
        figure = page.locator(f'figure[id="{claim.evidence.partition("#")[2]}"]')
        landing = figure.locator(".landing:visible")
        expect(landing).to_be_in_viewport()
        expect(figure.locator("> :not(.decides)").first).to_be_in_viewport()
        for words in (claim.statement, claim.verdict.replace("_", " "), "Tolerance", claim.source):
            expect(landing).to_contain_text(words)
        landing.get_by_text("Show its code").click()
        expect(page.locator(":target .highlight")).to_be_in_viewport()


def test_the_menu_closes_and_the_keyboard_can_skip_it(page, visit):
    visit("index.html")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Skip to the content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_be_focused()
    past = page.locator("nav > a").last.focus
    for close in (lambda: page.keyboard.press("Escape"), lambda: page.mouse.click(1270, 600), past):
        page.locator("nav summary").click()
        expect(page.locator("nav ul")).to_be_visible()
        close()
        expect(page.locator("nav ul")).to_be_hidden()


def test_the_article_prints_as_a_few_clean_pages(page, visit):
    visit("90_summary.html")
    page.emulate_media(media="print")
    printed = page.locator("main").inner_text()
    assert not re.search(r"not measured|\{\w|import |Download", printed)
    assert 3 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 8


@pytest.mark.parametrize("paper", PAPERS)
def test_each_paper_has_a_control_with_a_still_in_its_place(smoke_run, paper):
    pages = smoke_run.glob(f"reports/*_{paper}_*.html")
    assert any("to move the controls" in text_of(path) for path in pages)


def test_no_label_runs_off_its_figure(smoke_run):
    pictures = list(smoke_run.glob("figures/*.png"))
    assert pictures
    for path in pictures:
        pixels = imread(path)
        assert np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]).min() == 1, path
