"""The time and memory from an empty workspace to a first draft in every open vocabulary.

python benchmarks/vocabularies_import.py FOLDER_OF_DOWNLOADS
"""

import os
import subprocess
import sys
import tempfile

DRAFTS = {
    "Heart failure": ("--period", "2013-2025"),
    "SGLT2 inhibitors": ("--system", "rxnorm", "--system", "ndc", "--system", "hcpcs"),
    "Appendectomy": ("--system", "icd10pcs"),
    "Influenza vaccine": ("--system", "cvx"),
}


def measured(home, *arguments):
    """Processor seconds and peak gigabytes of one command."""
    command = [sys.executable, "-m", "clinvouch", *arguments]
    environment = os.environ | {"CLINVOUCH_HOME": home}
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(arguments)} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def main(downloads):
    with tempfile.TemporaryDirectory() as home:
        steps = {"Import": measured(home, "terminology", "import", downloads)}
        steps |= {title: measured(home, "valueset", "draft", title, *more) for title, more in DRAFTS.items()}
    seconds, peaks = zip(*steps.values(), strict=True)
    for name, (time, peak) in (steps | {"In all": (sum(seconds), max(peaks))}).items():
        print(f"{name}: {time:.0f} s, {peak:.1f} GB")


if __name__ == "__main__":
    main(sys.argv[1])
