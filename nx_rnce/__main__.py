"""`python -m nx_rnce` is the `nx-rnce` command."""

from nx_rnce.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
