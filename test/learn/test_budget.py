import time

from activerec_ros.learn.budget import Budget


def test_stages_get_time_after_the_deadline_and_the_user_is_told(monkeypatch, caplog):
    monkeypatch.setattr(time, "monotonic", lambda: 100.0)
    budget = Budget(seconds=30, episodes=None, started=60, reserve=12)
    stage = budget.share(0.5)
    monkeypatch.setattr(time, "monotonic", lambda: 100.25)
    assert (budget.seconds_left, stage.progress) == (2, 0.25)
    assert "give it more --minutes" in caplog.text
