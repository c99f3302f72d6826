"""What the installed hook runs, with the seconds to wait: the command line starts more slowly."""

import sys

from yourcall.integrations.claude_code.hook import main

sys.exit(main(float(sys.argv[1])))
