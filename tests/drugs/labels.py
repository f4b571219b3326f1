"""Small labels of made-up drugs, in openFDA's layout."""

import json

from clinvouch import drugs
from clinvouch.files.sources import File


def label(generic, brand=None, *, route="ORAL", classes=(), version=1, date="20990101", **sections):
    return {
        "set_id": f"{brand or generic}-id".lower().replace(" ", "-"),
        "version": str(version),
        "effective_time": date,
        "openfda": {
            "generic_name": [generic],
            "brand_name": [brand or generic],
            "route": [route],
            "pharm_class_epc": list(classes),
        },
        **{field: [text] for field, text in sections.items()},
    }


def store(*records):
    return drugs.import_documents(File.from_bytes("labels.json", json.dumps({"results": records}).encode()))


VELTRA = label(
    "zorafenib hydrochloride",
    "Veltra",
    boxed_warning="WARNING: LIVER FAILURE VELTRA can cause fatal liver failure. "
    "Do not use VELTRA in patients with active hepatitis.",
    indications_and_usage="1 INDICATIONS AND USAGE VELTRA is indicated for the treatment of gout in adults. "
    "VELTRA is not indicated for the treatment of migraine.",
    dosage_and_administration="2 DOSAGE AND ADMINISTRATION 2.1 Recommended Dosage The recommended dosage is "
    "250 mg twice daily. The maximum dose is 1,000 mg per day. Take VELTRA with food. Do not crush the "
    "tablets. If a dose is missed, take it as soon as possible. Do not take two doses at the same time. "
    "2.2 Renal Impairment In patients with severe renal impairment (creatinine clearance less than "
    "30 mL/min), reduce the dose to 125 mg once daily.",
    contraindications="4 CONTRAINDICATIONS VELTRA is contraindicated in patients with: • Porphyria "
    "• Severe hepatic impairment • Concomitant use of hydroxyzine [see Drug Interactions (7.1)]",
    warnings_and_cautions="5 WARNINGS AND PRECAUTIONS 5.1 Hepatotoxicity Monitor liver function tests before "
    "treatment and every 3 months. 5.2 Seizures Use VELTRA with caution in patients with epilepsy.",
    adverse_reactions="6 ADVERSE REACTIONS The most common adverse reactions are somnolence and nausea.",
    drug_interactions="7 DRUG INTERACTIONS 7.1 NSAIDs Avoid concomitant use of VELTRA with NSAIDs. "
    "7.2 Antacids No dose adjustment is needed with antacids.",
    use_in_specific_populations="8 USE IN SPECIFIC POPULATIONS 8.1 Pregnancy "
    "Use VELTRA during pregnancy only "
    "if clearly needed. 8.2 Lactation Zorafenib is present in human milk. Breastfeeding is not recommended. "
    "8.4 Pediatric Use VELTRA is not recommended in children younger than 12 years of age.",
)
DOLMEX = label(
    "tarnuxen",
    "Dolmex",
    classes=["Nonsteroidal Anti-inflammatory Drug [EPC]"],
    indications_and_usage="DOLMEX is indicated for the relief of pain.",
    dosage_and_administration="The recommended dose is 10 mg once daily.",
)
QUILLON = label(
    "pexamide",
    "Quillon",
    date="20100101",
    indications_and_usage="QUILLON is indicated for psoriasis.",
    dosage_and_administration="The recommended dose is 15 mg once weekly.",
    drug_interactions="Monitor blood pressure closely when QUILLON is given with zorafenib.",
)
SPL = """<document xmlns="urn:hl7-org:v3">
<code displayName="HUMAN PRESCRIPTION DRUG LABEL"/><effectiveTime value="20200504"/>
<setId root="0AED553E-3A3B-44A6-8DBF-000000000001"/><versionNumber value="3"/>
<component><structuredBody>
<component><section><code code="48780-1"/><subject><manufacturedProduct><manufacturedProduct>
  <name>Brelox</name><formCode displayName="TABLET, EXTENDED RELEASE"/>
  <asEntityWithGeneric><genericMedicine><name>breloxan</name></genericMedicine></asEntityWithGeneric>
  </manufacturedProduct><routeCode displayName="ORAL"/></manufacturedProduct></subject></section></component>
<component><section><code code="34070-3"/><title>4 CONTRAINDICATIONS</title><text>
  <paragraph>Brelox is contraindicated in:</paragraph><list><item>gout</item><item>asthma</item></list>
</text></section></component>
<component><section><code code="34068-7"/><text><table><tbody>
  <tr><td>Group</td><td>Dose</td></tr><tr><td>Adults</td><td><paragraph>5 mg</paragraph></td></tr>
</tbody></table></text></section></component>
</structuredBody></component></document>"""
