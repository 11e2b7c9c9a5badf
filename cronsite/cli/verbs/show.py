from cronsite.cli.verbs._jobs import show

command = show
