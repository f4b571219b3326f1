import os
import subprocess
import sys

import pytest


def test_results_are_utf8_whatever_the_locale(tmp_path):
    (tmp_path / "set.csv").write_text("system,code,display\nicd10cm,H81.01,Ménière\n", encoding="utf-8")
    command = [sys.executable, "-m", "clinvouch", "valueset", "convert", tmp_path / "set.csv"]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True)
    assert "Ménière" in done.stdout.decode()


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere a name is always valid text")
def test_latin_1_is_refused_in_an_argument_and_tolerated_in_the_name_of_a_file(cli, tmp_path):
    name = os.fsdecode(b"caf\xe9")
    assert "not valid UTF-8" in cli("library", "remove", name).err
    (path := tmp_path / f"{name}.csv").write_text("system,code\nicd10cm,H81.01\n")
    assert cli("valueset", "convert", path, "--format", "json").json[0]["id"] == "caf?"
