"""Stands in for `carina-run bench`. Each new package gets the next entry of a script.

An entry is a time, "wrong" for a quick but wrong result, "lucky" for a package that is quick only
once, or "crash". The last entry repeats.
"""

import json
import sys
import zlib
from pathlib import Path

folder, package = Path(sys.argv[1]), Path(sys.argv[3])
script = json.loads((folder / "script.json").read_text())
times, seen, key = script["times"], script["seen"], str(zlib.adler32(package.read_bytes()))
is_new = key not in seen
entry = seen.setdefault(key, times[min(len(seen), len(times) - 1)])
(folder / "script.json").write_text(json.dumps(script))
if entry == "crash":
    sys.exit(1)

output = (folder / "right/output_0.npy").read_bytes()
if entry == "wrong":
    output = output[:-1] + b"\x45"
Path(sys.argv[sys.argv.index("--output-dir") + 1], "output_0.npy").write_bytes(output)
time = {"wrong": 1, "lucky": 1 if is_new else times[0]}.get(entry, entry)
print(json.dumps({"device": "Scripted", "plan": 0, "launches": [{"time_min_ms": time}]}))
