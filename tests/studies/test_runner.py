import pytest
from distributed import LocalCluster

from modelist import InputError
from modelist.studies.runner import Runner, batches, task_rng

calls = []


def draw(task):
    return {"values": task_rng(0, task).normal(size=3)}


def fail_once_at_three(task):
    calls.append(task)
    if calls == [0, 1, 2, 3]:
        raise KeyboardInterrupt
    return draw(task)


def values(results):
    return [result["values"].tolist() for result in results]


def test_batches_cover_the_replicates():
    assert batches(25, 10) == [(0, 10), (1, 10), (2, 5)]


def test_a_stopped_run_resumes_and_redoes_only_what_is_missing_or_damaged(tmp_path):
    calls.clear()
    with pytest.raises(KeyboardInterrupt):
        Runner(tmp_path).map("draws", fail_once_at_three, range(5))
    damaged = next(tmp_path.glob(".checkpoints/*.npz"))
    damaged.write_bytes(damaged.read_bytes()[:40])
    runner = Runner(tmp_path)
    results = runner.map("draws", fail_once_at_three, range(5))
    assert calls[4:] in ([redone, 3, 4] for redone in range(3))
    assert values(results) == values(map(draw, range(5)))
    runner.discard_checkpoints()
    assert not list(tmp_path.iterdir())


def test_a_bad_scheduler_address_is_refused(tmp_path):
    with pytest.raises(InputError, match="Dask scheduler"):
        Runner(tmp_path, scheduler="nonsense://").map("draws", draw, [1])


def test_a_dask_cluster_runs_the_tasks(tmp_path):
    with LocalCluster(
        n_workers=2, processes=False, host="127.0.0.1", protocol="tcp", dashboard_address=None
    ) as cluster:
        results = Runner(tmp_path, scheduler=cluster.scheduler_address).map("", draw, range(6))
        assert cluster.scheduler.n_tasks == 6
    assert values(results) == values(map(draw, range(6)))
