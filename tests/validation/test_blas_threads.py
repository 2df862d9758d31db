from threadpoolctl import threadpool_info, threadpool_limits

from gi_features.validation.jobs import run_jobs


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_jobs_get_one_blas_thread_and_the_callers_count_returns():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        nested = run_jobs([lambda: run_jobs([blas_threads], 1)] * 4, 2)
        assert all(min(inside) == 1 for (inside,) in nested)
        assert blas_threads() == before
