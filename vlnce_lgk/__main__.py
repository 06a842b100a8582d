"""`python -m vlnce_lgk`, which is how `torchrun` starts the command line."""

import sys

from vlnce_lgk.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
