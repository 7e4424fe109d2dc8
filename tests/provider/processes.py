import psutil


def alive(pids):
    """Those that still run. An orphan stays a zombie where nothing reaps it, as in many containers."""
    found = []
    for pid in pids:
        try:
            if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                found.append(pid)
        except psutil.NoSuchProcess:
            pass
    return found
