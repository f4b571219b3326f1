from clinvouch.cli.main import main

main()
