import os
import subprocess
import sys


def test_results_are_utf8_whatever_the_locale(tmp_path):
    (tmp_path / "set.csv").write_text("system,code,display\nicd10cm,H81.01,Ménière\n", encoding="utf-8")
    command = [sys.executable, "-m", "clinvouch", "valueset", "convert", tmp_path / "set.csv"]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True)
    assert "Ménière" in done.stdout.decode()
