"""Start Steering Lab. This is what a Hugging Face Space runs; it takes the options of `steering app`."""

import sys

from steering.cli import main

if __name__ == "__main__":
    main(["app", *sys.argv[1:]])
