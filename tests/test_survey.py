"""The survey in benchmarks/ has a job for every function and method."""

from support import ROOT


def test_every_function_and_method_has_a_job(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import jobs

    assert jobs.uncovered() == []
    assert len({job.name for job in jobs.JOBS}) == len(jobs.JOBS)
    monkeypatch.setattr(jobs, "JOBS", [job for job in jobs.JOBS if job.name not in ("rules", "train_tree id3")])
    assert jobs.uncovered() == ["train_tree( method := 'id3'", "rules("]
