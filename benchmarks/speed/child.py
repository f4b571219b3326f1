"""Runs one feature in Python on each input, and prints the processor seconds used so far after each."""

import json
import os
import sys
import time
from types import SimpleNamespace

from benchmarks.speed.features import FEATURES

if __name__ == "__main__":
    feature = FEATURES[int(sys.argv[1])]
    for case in json.load(sys.stdin):
        feature.python(SimpleNamespace(**case))
        print(time.process_time() + os.times().children_user + os.times().children_system)
