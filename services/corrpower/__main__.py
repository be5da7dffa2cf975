from corrpower.cli import main

main()
