"""What the summary of CODA holds."""

from ppmsdr import coda, load_wdbc


def test_the_summary_lists_what_is_selected_as_other_summaries_do():
    x = load_wdbc()
    y = x.pop("diagnosis")
    fit = coda(x, y, lambda_=0.2)
    summary = fit.summary()
    assert summary.selected.tolist() == fit.selected.tolist()
    assert summary.selected_names == list(x.columns[summary.selected])
