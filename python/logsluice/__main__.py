from logsluice._cli import main

main()
