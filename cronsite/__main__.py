from cronsite.cli import main

main()
