"""Jobs as files. Entries are matched to stored jobs, turned into a plan in memory, and then written."""

from jobs.services.job_files.export import jobs_export
from jobs.services.job_files.plan import Plan, jobs_plan
from jobs.services.job_files.steps import Action, Step
from jobs.services.job_files.write import plan_execute

__all__ = ["Action", "Plan", "Step", "jobs_export", "jobs_plan", "plan_execute"]
