"""Run the command line as `python -m lpscore`."""

from lpscore.cli.app import main

main()
