from emgp_cli.main import main

main()
