import html
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import openpyxl
import pytest

import lpscore as lp
from lpscore.reporting.lifecycle_plots import plot_periods
from lpscore.reporting.performance_plots import plot_frontier
from tests.browser import chromium_page

pytestmark = pytest.mark.filterwarnings("error::FutureWarning:lpscore")


def test_the_report_holds_its_sections_and_escapes_text(loans, tmp_path):
    X, y = loans
    X = X.rename(columns={"age": "<script>$x^$"}).replace("rent", "<img src=x>")
    model = lp.LPScorecard(rules=[lp.rules.span(40, name="<i>narrow")]).fit(X[:3000], y[:3000])
    card = model.card_.with_points("housing", "own", 9, "by <b>hand")
    sections = {
        "Cutoff": lp.choose_cutoff(card, X, y, gain=1, loss=5),
        "Swaps": lp.swap_set(card, -X.utilisation, X, y, approval_rate=0.8),
    }
    lp.report(
        card,
        tmp_path / "report.html",
        {"train": (X[:3000], y[:3000]), "$test^$": (X[3000:], y[3000:])},
        sections=sections,
    )
    page = (tmp_path / "report.html").read_text()
    for expected in (
        "&lt;i&gt;narrow",
        "proven to be within",
        "logistic",
        "Hosmer-Lemeshow",
        "Stability",
        "swapped in",
        "by &lt;b&gt;hand",
        f"{lp.evaluate(card, X[3000:], y[3000:]).gini:.3f}",
    ):
        assert expected in page
    assert not any(raw in page for raw in ("<script>", "<img src=x>", "://"))


def report_text(card, folder, **options):
    lp.report(card, folder / "report.html", **options)
    return (folder / "report.html").read_text()


def test_a_validation_is_a_section(card, loans, tmp_path):
    result = lp.validate(lp.LogisticScorecard(), *loans, cv=2)
    page = report_text(card, tmp_path, sections={"Folds": result})
    assert f"Test Gini {result.gini:.4f}" in page
    assert ">train<" in page


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "covers only cards with this card"),
        ({"size": "full"}, "covers all cards on the bins"),
        (
            {"size": "full", "rules": [lp.rules.max_characteristics(3)]},
            "covers only cards on the columns",
        ),
    ],
)
def test_the_report_says_what_the_bound_covers(loans, tmp_path, settings, words):
    assert words in report_text(lp.LPScorecard(**settings).fit(*loans), tmp_path)


def test_the_bound_of_an_earlier_card_covers_its_bins(card, tmp_path):
    history = card.history
    del history["result"]["covers"]
    page = report_text(replace(card, record=json.dumps(history)), tmp_path)
    assert "covers all cards on the bins" in page


def test_a_missing_bound_and_default_settings_are_put_in_words(card, tmp_path):
    assert "Nothing is proven" not in report_text(card, tmp_path)
    history = card.history
    history["result"] |= {"bound": None, "gap": None}
    history["settings"] |= {"step": "None", "binner": "OptimalBinner(valid={'age': (18, None)})"}
    page = report_text(replace(card, record=json.dumps(history)), tmp_path)
    assert "Nothing is proven" in page
    assert re.search(r">objective</td><td[^>]*>default<", page)
    assert re.search(r">step</td><td[^>]*>not rounded<", page)
    assert not re.search(r"\b(None|nan)\b", page)


@pytest.mark.parametrize("plot", ["calibration", "periods", "frontier"])
def test_error_bars_shrink_with_frequency_weights_but_not_with_sampling_weights(card, loans, plot):
    X, y = loans

    def lengths(weight, meaning):
        given = np.full(len(y), weight)
        if plot == "calibration":
            figure = lp.evaluate(card, X, y, given, weights=meaning).plot("calibration")
        elif plot == "periods":
            table = lp.performance_by_period(card, X, y, None, given, weights=meaning)
            figure = plot_periods(table)
        else:
            binner = lp.OptimalBinner(given=[card["utilisation"].bins])
            model = lp.LPScorecard(binner=binner, weights=meaning)
            table = lp.sweep(model, X[["utilisation"]], y, {"penalty": [1]}, given, cv=2)
            figure = plot_frontier(table)
        (bars,) = figure.axes[0].containers[0].lines[2]
        return np.array([np.ptp(ends[:, 1]) for ends in bars.get_segments() if len(ends)])

    plain = lengths(1, "sampling")
    assert plain.any()
    assert lengths(100, "sampling") == pytest.approx(plain)
    assert lengths(100, "frequency") == pytest.approx(plain / 10, rel=0.1)


@pytest.fixture(scope="module")
def reports(loans, tmp_path_factory):
    """One report as a page and as a workbook, with text that must stay text."""
    X, y = loans
    X = X.rename(columns={"utilisation": "=1+1"})
    later = X[2500:].assign(**{"=1+1": X["=1+1"] / 3})
    samples = {"training": (X[:2500], y[:2500]), "later": (later, y[2500:])}
    model, folder = lp.LPScorecard().fit(*samples["training"]), tmp_path_factory.mktemp("report")
    extras = {"History": X[:2][["age"]], "a/b" * 20: X[:0][["age"]]}
    for name in ("report.html", "report.xlsx"):
        lp.report(model, folder / name, samples, period="applied_on", sections=extras)
    return model, samples, folder


def test_it_opens_with_the_findings_and_ends_with_the_solver(reports):
    model, samples, folder = reports
    page = (folder / "report.html").read_text()
    titles = re.findall(r"<h2[^>]*>(.*?)</h2>", page)
    assert titles[:3] + titles[-1:] == ["Summary", "Findings", "The card", "Rules and solver"]
    for message in lp.review(model, samples).message:
        assert message in html.unescape(page)
    calibration = page.split(">Calibration</h2>")[1].split("<h2")[0]
    first, second = (re.findall(r">(\[.*?\))<", own) for own in calibration.split("<h3>")[1:])
    assert len(first) == 10
    assert first == second


def test_the_workbook_has_the_same_content_as_numbers_and_text(reports):
    model, samples, folder = reports
    book = openpyxl.load_workbook(folder / "report.xlsx")
    assert len(book.sheetnames) == (folder / "report.html").read_text().count("<h2")
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
    assert set(lp.review(model, samples).message) <= {cell.value for cell in cells}
    row = next(own for own in book["Summary"].iter_rows(values_only=True) if own[0] == "later")
    assert pytest.approx(lp.evaluate(model, *samples["later"]).gini) in row


@pytest.mark.slow
def test_the_page_fits_the_screen_and_the_paper(reports):
    overflowing = """[document.documentElement, ...document.querySelectorAll('.scroll')]
        .filter(own => own.scrollWidth > own.clientWidth + 1)
        .map(own => own.innerText.slice(0, 60))"""
    with chromium_page() as page:
        page.goto((reports[2] / "report.html").as_uri())
        assert page.evaluate("[...document.images].every(own => own.naturalWidth)")
        # A4 less the margins is 703 pixels wide.
        for media, width in (("screen", 1280), ("print", 703)):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate(overflowing) == []


def test_a_card_without_points_or_scale_has_a_report(loans, tmp_path):
    typed = lp.Scorecard(4, [lp.Characteristic.numeric("age", [30], [-5, 5])])
    for card in (typed, lp.Scorecard(500, [])):
        page = report_text(card, tmp_path, samples={"a": loans, "b": loans}, period="applied_on")
        assert "Calibration" in page
        assert not re.search(r"\b(None|nan)\b", page.split("</style>")[1])


def test_monitoring_shows_its_limits_and_each_attribute_s_bads(run, card, loans):
    X, y = loans
    card.save("card.json")
    X.to_csv("then.csv", index=False)
    X.assign(bad=y.where(X.index % 4 > 0), age=X.age + 30).to_csv("now.csv", index=False)
    options = "--target bad --period applied_on --limit 0.15 --min-gini 0.99"
    assert run(f"monitor card.json then.csv now.csv {options} --out page.html")[0] == 3
    page = Path("page.html").read_text()
    for words in ("Limits exceeded", "PSI is 0.15", "under 0.99", "Gini cost", "Bad rate by attr"):
        assert words in re.sub("</?span>", "", page)


def test_monitoring_alerts_when_the_bad_rate_doubles(run, card, loans):
    X, y = loans
    card.save("card.json")
    X.assign(bad=y | (X.index % 5 == 0)).to_csv("now.csv", index=False)
    command = "monitor card.json now.csv now.csv --target bad --out page.xlsx"
    status, printed = run(command)
    assert (status, "the bad rate is 3" in printed) == (3, True)
    assert run(f"{command} --max-miss inf")[0] == 0
