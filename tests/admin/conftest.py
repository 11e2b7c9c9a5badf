import pytest
from django.contrib.auth.models import User


@pytest.fixture
def root(client, engine):
    client.force_login(User.objects.create_superuser("root"), "django.contrib.auth.backends.ModelBackend")
    return client
