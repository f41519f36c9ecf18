"""Runs Vela on each line of the standard input, a JSON list of its arguments.

Loading Vela takes longer than compiling a small model, so it is loaded once. Each compilation has
a process of its own, since some crash. What Vela refuses leaves no file.
"""

import json
import os
import signal
import sys

from ethosu.vela import vela

SECONDS_EACH = 300

if __name__ == "__main__":
    for line in sys.stdin.readlines():
        if os.fork() == 0:
            signal.alarm(SECONDS_EACH)
            try:
                vela.main(json.loads(line))
            finally:
                os._exit(0)
        os.wait()
