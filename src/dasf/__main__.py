"""`python -m dasf` is the `dasf` command."""

from dasf.cli import main

if __name__ == "__main__":
    main()
