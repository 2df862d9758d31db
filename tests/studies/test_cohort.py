import gi_features as gi
from gi_features.evaluate.stages import Stages
from gi_features.extraction.plan import Plan
from gi_features.io.demo import write_demo
from gi_features.model import survey
from gi_features.model.options import Options
from gi_features.studies.cohort import make_cohort


def test_a_study_tells_of_near_duplicates_that_its_folds_may_part(tmp_path, monkeypatch):
    relate = survey._relate
    monkeypatch.setattr(survey, "_relate", lambda *given: (relate(*given)[0], ["May be parted."]))
    data = gi.load_dataset(write_demo(tmp_path / "images", per_class=3, size=(96, 80)))
    cohort = make_cohort([data], Plan((), {}), Options(n_jobs=1), Stages(), folds=2)
    assert cohort.findings.notes.count("May be parted.") == 1
