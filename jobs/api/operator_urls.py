"""Routes for operators. They come before the others, whose /jobs/{id} would take /jobs/deleted."""

from rest_framework.routers import SimpleRouter

from jobs.api.doctor import DoctorViewSet
from jobs.api.job_files import JobFileViewSet
from jobs.api.revisions import RevisionViewSet

router = SimpleRouter()
router.trailing_slash = "/?"
router.register("jobs", RevisionViewSet, "revision")
router.register("", JobFileViewSet, "job-file")
router.register("", DoctorViewSet, "doctor")

urlpatterns = router.urls
