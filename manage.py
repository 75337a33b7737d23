#!/usr/bin/env python
from memadmin.cli import main

if __name__ == "__main__":
    main()
