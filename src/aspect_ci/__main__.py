from aspect_ci.cli import main

main()
