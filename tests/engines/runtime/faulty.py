"""A model for a child process. It is apart from its tests, or each child would import all that they do."""

import os
import time
from pathlib import Path


def model(orders):
    for order, *path in orders:
        if order == "crash":
            os._exit(1)
        if order == "block":
            time.sleep(600)
        if order == "spin":
            sum(range(10**10))
        if order == "linger" and not path[0].exists():
            Path.touch(path[0])
            time.sleep(60)
        if order == "fail":
            raise ValueError("the user's text")
    return [os.getpid()] * len(orders)


def build():
    return model
