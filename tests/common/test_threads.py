import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from joblib import Parallel, cpu_count, delayed, parallel_config
from sklearn import config_context, get_config
from threadpoolctl import threadpool_info, threadpool_limits

from modelist import InputError
from modelist.common.threads import map_threads, serial_blas, thread_count


def test_counts_follow_scikit_learn():
    assert [thread_count(n) for n in (None, 3, -1, -1_000)] == [1, 3, cpu_count(), 1]
    with parallel_config(n_jobs=3):
        assert thread_count(None) == 3
    for bad in (0, 1.5, "2"):
        with pytest.raises(InputError, match="n_jobs"):
            thread_count(bad)


@pytest.mark.parametrize(
    ("backend", "share"),
    [({"backend": "loky", "inner_max_num_threads": 3}, 3), ({"backend": "threading"}, 1)],
)
def test_a_worker_of_joblib_takes_only_its_share(backend, share, monkeypatch):
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    with parallel_config(**backend):
        assert Parallel(2)([delayed(thread_count)(-1)]) == [share]
        assert Parallel(1)([delayed(thread_count)(-1)]) == [cpu_count()]


def test_threads_keep_scikit_learns_configuration():
    with config_context(transform_output="pandas"):
        assert map_threads(lambda _: get_config(), range(2), 2) == [get_config()] * 2


def test_results_keep_their_order_when_the_last_item_ends_first():
    last_done = threading.Event()

    def work(item):
        if item == 2:
            last_done.set()
        return item, last_done.wait(10)

    assert map_threads(work, range(3), 3) == [(0, True), (1, True), (2, True)]


def test_an_error_stops_the_running_items_and_drops_the_waiting_ones():
    stop, begun = threading.Event(), []

    def work(item):
        begun.append(item)
        return stop.wait(10) if item else 1 / item

    with pytest.raises(ZeroDivisionError):
        map_threads(work, range(100), 2, stop)
    assert stop.is_set()
    assert len(begun) <= 3


def test_the_last_of_overlapping_fits_restores_blas():
    def counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    first, second = serial_blas(), serial_blas()
    with serial_blas():  # which loads every BLAS
        pass
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as other_thread:
        other_thread.submit(first.__enter__).result()
        second.__enter__()
        first.__exit__(None, None, None)
        during = counts()
        second.__exit__(None, None, None)
        assert (during, counts()) == ({1}, {2})
