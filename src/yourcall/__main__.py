from yourcall.cli import main

main()
