"""The command has a module of its own, since other processes cannot import this one."""

import sys

from carina_testing.keras_networks.command import main

if __name__ == "__main__":
    sys.exit(main())
