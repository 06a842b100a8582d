from vlnce_lgk.cli import demo
from vlnce_lgk.cli.main import main
from vlnce_lgk.evaluation.folder import RunFolder


def test_the_demo_scores_draws_and_runs_twice(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(demo, "HOUSES", 1)
    monkeypatch.setattr(demo, "EPISODES", 2)
    said = []
    for _ in range(2):
        assert main(["demo", "--out", str(tmp_path), "--agent", "oracle"]) == 0
        said.append(capsys.readouterr().out)
    assert said[0] == said[1]
    for words in ("SPL", "not R2R-CE scores", str(tmp_path / "report.html")):
        assert words in said[0]
    metrics = RunFolder(tmp_path).metrics()
    assert (metrics["split"], metrics["episodes"]) == ("demo", 2)
    assert len(list(tmp_path.glob("report/*.js"))) == 2
