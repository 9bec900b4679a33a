"""A history that is large enough for a child process."""

import pytest

from graphium import errors


def test_much_work_runs_apart_and_too_much_is_refused(site, graph, towns):
    central = site.central()
    central.client.import_version(towns["v1"], graph, "v1", valid_from=100)
    answers = central.client.history(graph, start=1, end=600, step=1, analyser="length")
    assert [each["segments"] for each in answers] == [0] * 99 + [2000] * 501
    with pytest.raises(errors.TooLarge, match="5,000 times at most"):
        central.client.history(graph, start=0, end=5000, step=1)

    metrics = central.http.get("metrics").text
    assert f'graphium_history_events_total{{graph="{graph}"}} 2000.0' in metrics
    assert f'graphium_history_views_total{{graph="{graph}"}} 600.0' in metrics
