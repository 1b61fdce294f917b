import threading

current: threading.local
