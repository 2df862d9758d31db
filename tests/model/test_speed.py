import time

from numba.core.compiler_lock import global_compiler_lock

from gi_features.model.speed import seconds_each


def test_compiling_for_a_later_item_is_not_timed(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    monkeypatch.setattr("numba.core.event.timer", lambda: now[0])

    def work(needs_a_kernel):
        now[0] += 0.25
        if needs_a_kernel:
            with global_compiler_lock:
                now[0] += 10

    assert seconds_each(work, [False, True, False]) == 0.25
