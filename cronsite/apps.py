from importlib import import_module

from django.apps import AppConfig


class CronsiteConfig(AppConfig):
    name = "cronsite"

    def ready(self) -> None:
        # Not in the package's __init__, where every CLI call would pay for importing Celery.
        import_module("cronsite.celery")
