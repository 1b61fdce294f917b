import threading

current: threading.local

abandoned: set[str]

def require_wanted() -> None: ...
