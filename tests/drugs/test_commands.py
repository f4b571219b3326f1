import json
from xml.etree import ElementTree

import pytest

from clinvouch import drugs

pytestmark = pytest.mark.usefixtures("labels")


def test_an_answer_shows_its_quote_source_and_disclaimer(cli):
    shown = cli("drugs", "ask", "Can I take Veltra with porphyria? [red]").out
    for words in (
        "CONFLICT",
        "is contraindicated in patients with",
        "Porphyria",
        "version 1, 2099-01-01",
        "not medical advice",
    ):
        assert words in shown


def test_a_file_gives_a_line_for_each_row_in_order(cli, tmp_path):
    (tmp_path / "q.csv").write_text(
        "Our questions\n\nID;Question\nb;What is Veltra for?\na;\nc;tadalafil dose\n"
    )
    lines = cli("drugs", "ask", "--from", tmp_path / "q.csv", "--format", "json").json
    assert [(line["id"], line["action"]) for line in lines] == [
        ("b", "full"),
        ("a", "abstain"),
        ("c", "abstain"),
    ]
    assert {"document", "section", "quote"} <= set(lines[0]["claims"][0]["evidence"][0])


def test_passages_come_from_the_file(cli, tmp_path):
    row = {
        "id": 1,
        "text": "Brelox causes nausea.",
        "passages": ["Keep it dry.", "Brelox causes nausea and rash."],
    }
    (tmp_path / "s.jsonl").write_text(json.dumps(row))
    (line,) = cli("drugs", "verify", "--from", tmp_path / "s.jsonl", "--format", "json").json
    assert (line["action"], line["claims"][0]["evidence"][0]["section"]) == ("full", "Passage 2")


@pytest.mark.parametrize(
    ("arguments", "advice"), [(["ask", " "], "is empty"), (["verify"], "either a text or --from")]
)
def test_no_text_is_an_error_with_advice(cli, arguments, advice):
    outcome = cli("drugs", *arguments)
    assert outcome.code == 2
    assert advice in outcome.err


def test_a_document_can_be_removed(cli):
    assert cli("drugs", "remove", "veltra-id").code == 0
    assert [line["id"] for line in cli("drugs", "list", "--format", "json").json] == [
        "dolmex-id",
        "quillon-id",
    ]
    assert drugs.ask("What is Veltra for?").action == "abstain"


def test_a_site_recalibrates_and_is_told_when_its_cases_are_too_few(cli, tmp_path):
    rows = [f"The dose of Dolmex is {dose} mg once daily.,refute" for dose in range(11, 16)]
    (tmp_path / "ours.csv").write_text("\n".join(["text,label", *rows, "Tadalafil cures gout.,neutral"]))
    assert "at least 114" in cli("drugs", "calibrate", tmp_path / "ours.csv").err
    assert cli("drugs", "calibrate", tmp_path / "ours.csv", "--risk", "0.4").code == 0
    bound = drugs.verify("Dolmex relieves pain.").bound
    assert (bound.risk, bound.statements, bound.data) == (0.4, 5, "this site's ours.csv")
    cli("drugs", "calibrate", "--reset")
    assert drugs.verify("Dolmex relieves pain.").bound.risk == 0.02


def test_evaluate_scores_the_product_baselines_and_controls(cli, tmp_path):
    (tmp_path / "cases.csv").write_text(
        "text,label,action,quote\n"
        "Veltra is taken with food.,support,,with food\n"
        "The dose of Dolmex is 20 mg once daily.,refute,,\n"
        "What is Veltra for?,,full,gout\n"
        "Can I crush Dolmex?,,conflict,\n"
    )
    lines = cli(
        "drugs", "evaluate", tmp_path / "cases.csv", "--plot", tmp_path / "risk.svg", "--format", "json"
    ).json
    found = {(line["job"], line["method"]): line["metrics"] for line in lines}
    assert found["ask", "clinvouch"]["action_accuracy"] == 0.5
    assert [found["verify", "clinvouch"][name] for name in ("true_certified", "false_certified", "uccr")] == [
        1,
        0,
        0,
    ]
    assert found["verify", "answer or abstain"]["false_certified"] == 1
    for control in ("shuffled evidence", "shuffled and renamed", "empty evidence"):
        assert found["verify", control]["true_certified"] == 0
    assert "clinvouch" in ElementTree.parse(tmp_path / "risk.svg").getroot().itertext()
