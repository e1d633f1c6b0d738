from steering.cli import main

main()
