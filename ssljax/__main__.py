"""`python -m ssljax`."""

import sys

from ssljax.cli import main

sys.exit(main())
