import lpscore as lp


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
        "work_limit",
        "logistic",
        "Hosmer-Lemeshow",
        "Stability",
        "swapped in",
        "by &lt;b&gt;hand",
        f"{lp.evaluate(card, X[3000:], y[3000:]).gini:.3f}",
    ):
        assert expected in page
    assert not any(raw in page for raw in ("<script>", "<img src=x>", "://"))
