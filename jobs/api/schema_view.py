from typing import Any

from django.http import HttpRequest, QueryDict
from drf_spectacular.views import SpectacularJSONAPIView


class SchemaView(SpectacularJSONAPIView):
    def setup(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        # Anyone may call this. The library copies `version` into a header, and caches each `lang` for good.
        request.GET = QueryDict()
        super().setup(request, *args, **kwargs)
