from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from django.db import connection


def together(function, count):
    """The results of `function(0)` to `function(count - 1)`, started at once, each on its own connection."""
    start = Barrier(count)

    def call(number):
        start.wait()
        try:
            return function(number)
        finally:
            connection.close()

    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(call, range(count)))
