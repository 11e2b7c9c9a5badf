import pytest
from django.contrib.auth.models import User
from django.utils import translation


@pytest.fixture
def root(client, engine):
    client.force_login(User.objects.create_superuser("root"), "django.contrib.auth.backends.ModelBackend")
    yield client
    # A request leaves its language active in the thread.
    translation.deactivate()
