from drmax.cli.main import main

main()
