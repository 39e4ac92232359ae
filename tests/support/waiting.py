import time


def until(condition, seconds=30, what=None):
    """Return the condition's first truthy result."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Timed out waiting for {what or condition}"
        time.sleep(0.02)
    return result
