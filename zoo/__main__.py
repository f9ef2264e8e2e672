from oncozoo.cli import main

main()
