import gc
from importlib import import_module

from django.apps import AppConfig


class CronsiteConfig(AppConfig):
    name = "cronsite"

    def ready(self) -> None:
        # Not in the package's __init__, where every CLI call would pay for importing Celery.
        import_module("cronsite.celery")
        # A batch makes thousands of objects that all die together. By default they set off full collections.
        gc.set_threshold(50_000)
