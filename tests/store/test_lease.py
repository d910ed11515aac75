import threading

from postilla.store import lease


def test_one_thread_waits_for_its_own_slow_holder(tmp_path, monkeypatch):
    monkeypatch.setattr(lease, "_PATIENCE_SECONDS", 0.01)
    told = threading.Event()
    slow = lease.Lease(tmp_path / "index", lambda: told.wait(60), print)
    second = lease.Lease(tmp_path / "index", lambda: None, lambda line: told.set())
    with slow.held():
        pass
    with second.held():
        assert told.is_set() and slow.is_held_elsewhere()
    second.release()
