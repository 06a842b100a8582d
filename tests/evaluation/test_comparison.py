import numpy as np
import pytest
from scipy import stats

from vlnce_lgk.cli.main import main
from vlnce_lgk.evaluation.comparison import compare, pair, paired_difference
from vlnce_lgk.evaluation.intervals import mean_interval, rate_interval
from vlnce_lgk.tasks.metrics import means


def test_with_a_route_for_each_episode_the_intervals_are_the_textbooks():
    values, routes = np.random.default_rng(0).random(400), [str(k) for k in range(400)]
    assert mean_interval(values, routes) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    for successes in (0, 90, 400):
        wilson = stats.binomtest(successes, 400).proportion_ci(method="wilson")
        outcomes = (np.arange(400) < successes).astype(float)
        assert rate_interval(outcomes, routes) == pytest.approx(wilson, abs=1e-4)


def test_intervals_cover_95_percent_although_a_routes_instructions_agree():
    rng, routes, covered = np.random.default_rng(0), np.repeat(np.arange(60), 3).astype(str), []
    for _ in range(600):
        outcomes = (rng.random((60, 3)) < rng.beta(0.3, 0.3, (60, 1))).ravel().astype(float)
        covered.append(
            [low < 0.5 < high for low, high in (f(outcomes, routes) for f in (rate_interval, mean_interval))]
        )
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.025)


def test_differences_are_paired_by_episode(run):
    first, second = run("eval", out="a").rows(), run("eval", agent="handcrafted", out="b").rows()
    gain, (low, high) = paired_difference(pair(first, second[::-1]), "tl")
    assert gain == pytest.approx(means(second)["tl"] - means(first)["tl"])
    assert low < gain < high
    longer = [row | {"tl": row["tl"] + 1} for row in first[::-1]]
    assert paired_difference(pair(first, longer), "tl")[1] == pytest.approx((1, 1))


def test_other_protocols_and_episodes_are_pointed_out(run):
    first, alike = run("eval", out="a").path, run("eval", seed=1, out="b").path
    assert compare([first, alike]).notes == []
    notes = " ".join(compare([first, run("eval", protocol="etpnav", limit=5, out="c").path]).notes)
    assert "protocols differ" in notes and "episodes differ, and the differences cover the 5" in notes


@pytest.mark.parametrize(
    ("style", "shown"),
    [
        ("terminal", "[red]a_b|<i>&5%"),
        ("markdown", r"| \[red]a\_b\|\<i\>\&5% |"),
        ("latex", r"& {[}red]a\_b\textbar{}\textless{}i\textgreater{}\&5\% &"),
    ],
)
def test_a_folders_name_stays_text(run, capsys, style, shown):
    folders = [str(run("eval", task="r2r", out=out).path) for out in ("[red]a_b|<i>&5%", "b")]
    capsys.readouterr()
    assert main(["compare", *folders, "--format", style]) == 0
    assert shown in capsys.readouterr().out


def test_unfinished_and_foreign_folders_are_refused(run, tmp_path, capsys):
    whole, cut = run("eval", task="r2r", out="a").path, run("eval", task="r2r", out="b").path
    (cut / "metrics.json").write_text('{"format": 2}')
    assert main(["compare", str(whole), str(cut)]) == 1
    (cut / "metrics.json").unlink()
    assert main(["compare", str(whole), str(cut)]) == main(["compare", str(whole), str(tmp_path)]) == 1
    errors = capsys.readouterr().err
    assert "not a result of format 1" in errors and "unfinished run" in errors and "holds no run" in errors
