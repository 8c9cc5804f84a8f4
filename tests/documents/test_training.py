import pytest

from gateway.documents import line_model
from gateway.documents.training import fitting
from tests.documents.test_layouts import ABSTRACT, NAMES, TITLE


@pytest.mark.filterwarnings("ignore:Got `batch_size`")
def test_a_model_can_be_fitted_and_used(tmp_path, monkeypatch):
    monkeypatch.setattr(line_model, "WEIGHTS", tmp_path / "lines.npz")
    monkeypatch.setattr(line_model, "_networks", line_model._networks.__wrapped__)
    monkeypatch.setattr(fitting, "PAPERS", 90)
    monkeypatch.setattr(fitting, "EPOCHS", 4)
    papers = fitting.samples([(TITLE, NAMES, ABSTRACT), ("No abstract", NAMES, "")])
    fitting.fit_line_model(papers)
    lines, roles = fitting.example(papers, seed=1000)
    assert (line_model.probabilities(lines).argmax(1) == roles).mean() > 0.8
