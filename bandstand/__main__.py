"""`python -m bandstand`."""

from bandstand.cli import main

raise SystemExit(main())
