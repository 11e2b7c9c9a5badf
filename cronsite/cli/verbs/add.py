from cronsite.cli.verbs._jobs import add

command = add
