from cronsite.cli.verbs._jobs import list_jobs

command = list_jobs
