"""Drug classes: as a passage words them, as a name's stem shows them, and as stored labels list them."""

import re
from collections.abc import Iterator
from functools import cache

from clinvouch.drugs.documents import Document, Topic
from clinvouch.drugs.language.drug_names import ingredients

# A class, how labels word it, and the stems of the International Nonproprietary Names of its members.
_CLASSES = [
    ("ACE inhibitor", r"\bace[- ]?i|angiotensin[- ]converting", "pril"),
    (
        "angiotensin receptor blocker",
        r"\barbs?\b|angiotensin(?:[- ](?:ii|2))?[- ](?:receptor|antag)",
        "sartan",
    ),
    ("beta blocker", r"(?:beta|β)[- ]?(?:adrenergic[- ])?(?:receptor[- ])?block", "olol|ilol|alol"),
    ("alpha blocker", r"alpha[- ]?1?[- ]?(?:adrenergic[- ])?(?:block|antag)", "azosin|ulosin"),
    ("calcium channel blocker", r"calcium[- ](?:channel|antagonist)", "dipine|pamil|tiazem"),
    ("antihypertensive", r"anti-?hypertensive", "pril|sartan|olol|dipine|thiazide"),
    ("diuretic", r"diuretic", "thiazide|semide|etanide|thalidone|renone"),
    ("potassium-sparing diuretic", r"potassium[- ]sparing", "renone|lactone|terene|^amilor"),
    ("antiarrhythmic", r"anti-?arrhythmic", "arone|cainide|etilide|afenone"),
    ("nitrate", r"\bnitrates\b|organic nitrate|nitrate vasodilator", "nitrate|^nitrogl"),
    ("PDE5 inhibitor", r"pde[- ]?5|phosphodiesterase", "afil"),
    ("statin", r"\bstatins?\b|hmg[- ]?co-?a", "vastatin"),
    ("fibrate", r"\bfibrates?\b|fibric acid", "fibrate|fibrozil"),
    ("anticoagulant", r"anti-?coagula|factor xa inhibitor|vitamin k antagonist", "xaban|gatran|parin|farin"),
    ("antiplatelet", r"anti-?platelet|platelet (?:aggregation )?inhibitor", "grel|grelor"),
    ("NSAID", r"\bnsaids?\b|non-?steroidal anti", "profen|coxib|oxicam|fenac|proxen|metacin|methacin|rolac"),
    ("opioid", r"\bopioid|\bopiate|\bnarcotic", "codone|morphone|orphine|fentan[iy]l|adol|adone|codeine"),
    ("benzodiazepine", r"benzodiazepine", "azepam|azolam"),
    ("barbiturate", r"barbiturate", "barbital"),
    (
        "CNS depressant",
        r"(?:cns|central nervous system)(?: \(cns\))? depressant",
        "azepam|azolam|barbital|pidem|codone|^alcohol",
    ),
    ("MAOI", r"\bmaois?\b|\bmao inhibitor|monoamine oxidase", "giline"),
    ("SSRI", r"\bssris?\b|selective serotonin re-?uptake", "oxetine|alopram|traline"),
    ("SNRI", r"\bsnris?\b|serotonin(?: and |[- /])norepinephrine", "faxine|nacipran"),
    ("tricyclic", r"tricyclic|\btcas?\b", "triptyline|ipramine"),
    ("triptan", r"\btriptans?\b", "triptan"),
    ("serotonergic", r"serotonergic", "oxetine|alopram|traline|faxine|triptan|triptyline|ipramine"),
    ("antipsychotic", r"anti-?psychotic|neuroleptic", "peridol|peridone|apine|piprazole|asidone"),
    ("antiepileptic", r"anti-?epileptic|anti-?convulsant|anti-?seizure", "racetam|nytoin"),
    (
        "anticholinergic",
        r"anti-?cholinergic|anti-?muscarinic|muscarinic antagonist",
        "tropium|fenacin|terodine|clidinium",
    ),
    ("proton pump inhibitor", r"\bppis?\b|proton[- ]pump", "(?<!pi)prazole"),
    ("H2 blocker", r"\bh ?2[- ]?(?:receptor )?(?:block|antag)", "tidine"),
    ("acid reducer", r"acid[- ](?:reduc|suppress)|gastric ph", "(?<!pi)prazole|tidine"),
    ("antacid", r"antacid", ""),
    ("azole antifungal", r"\bazoles?\b", "conazole"),
    ("macrolide", r"macrolide", "thromycin"),
    ("quinolone", r"quinolone", "floxacin"),
    ("tetracycline", r"tetracyclines", "cycline"),
    ("penicillin", r"penicillins|beta-lactam", "cillin"),
    ("cephalosporin", r"cephalosporin", "^cef|^ceph"),
    ("aminoglycoside", r"aminoglycoside", "micin|kacin"),
    ("sulfonamide", r"sulfonamide|\bsulfa\b", "^sulfa"),
    ("protease inhibitor", r"protease inhibitor", "navir"),
    ("sulfonylurea", r"sulfonylurea|insulin secretagogue", "^gli.*ide|^gly.*ide"),
    (
        "antidiabetic",
        r"anti-?diabetic|hypoglycemic (?:agent|drug)",
        "^gli.*ide|formin|gliptin|gliflozin|glutide|glitazone",
    ),
    ("corticosteroid", r"corticosteroid|glucocorticoid", "^predni|methasone|cortisone|sonide"),
    ("hormonal contraceptive", r"(?:hormonal|oral) contracepti", "gestrel|ethindrone"),
    ("TNF blocker", r"\btnf\b[^.]{0,12}(?:block|inhib|antag)|tumor necrosis factor", "nercept"),
    ("live vaccine", r"\blive\b[^.]{0,24}vaccin", ""),
    (
        "QT-prolonging",
        r"(?:drugs|agents|products)[^.]{0,40}prolong[^.]{0,12}\bqt|\bqtc?[- ]prolonging",
        "floxacin|arone|etilide",
    ),
]
_OTHER_STEMS = (
    "mab|nib|ciclib|parib|vir|mycin|platin|taxel|lukast|setron|dronate|terol|caine|gepant|limus|azole|zine"
    "|idone|idine"
)
_ENZYME = r"(?:cyp ?|cytochrome p-?450 ?(?:\(cyp\) ?)?)(\d[a-z]\d{0,2})|(p-?gp|p-glycoprotein|bcrp|oatp)"
_ROLE = re.compile(r"inhibitor|inducer|substrate", re.IGNORECASE)
_STRENGTH = re.compile(r"strong|potent\b|moderate|weak")
_LISTING = re.compile(r"(?:\be\.g\.,?|such as|including|for example,?) ([^.;:()]{5,400})")


@cache
def _patterns() -> list[tuple[str, re.Pattern[str], re.Pattern[str]]]:
    return [
        (name, re.compile(wording), re.compile(_stem_pattern(stems))) for name, wording, stems in _CLASSES
    ]


def _stem_pattern(stems: str) -> str:
    return "|".join(stem if stem[0] == "^" else f"{stem}$" for stem in stems.split("|") if stem) or "$^"


def classes_in(text: str) -> set[str]:
    """The classes that a text speaks of. An enzyme's carry their strength: `strong CYP3A inhibitor`."""
    text = text.lower()
    found = {name for name, wording, _ in _patterns() if wording.search(text)}
    start = 0
    for role in _ROLE.finditer(text):
        before, after = text[max(start, role.start() - 56) : role.start()], text[role.end() : role.end() + 40]
        enzymes = re.findall(_ENZYME, after if re.match(r"s? of ", after) else before)
        for number, transporter in enzymes:
            enzyme = (
                f"CYP{number.upper()}".replace("3A4", "3A").replace("3A5", "3A") if number else transporter[0]
            )
            enzyme = {"p": "P-gp", "b": "BCRP", "o": "OATP"}.get(enzyme, enzyme)
            strengths = [word.replace("potent", "strong") + " " for word in _STRENGTH.findall(before)]
            found |= {f"{strength}{enzyme} {role[0]}" for strength in strengths or [""]}
        start = role.end()
    return found


def without_strength(drug_class: str) -> str:
    return _STRENGTH.sub("", drug_class).strip()


def stem_classes(name: str) -> set[str]:
    return {drug_class for drug_class, _, stems in _patterns() if stems.search(name)}


def has_drug_stem(word: str) -> bool:
    word = word.lower()
    return (
        len(word) > 6
        and "cholest" not in word
        and bool(stem_classes(word) or re.search(_stem_pattern(_OTHER_STEMS), word))
    )


def memberships(label: Document) -> set[tuple[str, str]]:
    """The (drug, class) pairs that a label states: of its own drug, and in lists of examples."""
    return {*_stated_classes(label), *_examples(label)}


def own_classes(label: Document) -> set[str]:
    """The classes of a label's own drug, as it states them and as the names of its ingredients show."""
    names = ingredients(label.product.generic) if label.product else ()
    words = [word for name in names for word in name.split()]
    return {drug_class for _, drug_class in _stated_classes(label)}.union(*map(stem_classes, words))


def _stated_classes(label: Document) -> Iterator[tuple[str, str]]:
    if label.product is None:
        return
    opening = next(
        (label.text[s.start : s.start + 300] for s in label.sections if s.topic is Topic.INDICATIONS), ""
    )
    described = re.search(r"\b(?:is|are) an? ([^.]*?) indicated", opening)
    for wording in [*label.product.classes, described[1] if described else ""]:
        for drug_class in classes_in(wording):
            yield "+".join(ingredients(label.product.generic)), drug_class


def _examples(label: Document) -> Iterator[tuple[str, str]]:
    for lead, listing in _listings(label):
        # With two classes before a list, there is no telling which example belongs to which.
        if len(classes := classes_in(lead)) == 1:
            for item in re.split(r"[,.:]|\band\b|\bor\b", listing.lower()):
                if re.fullmatch("[a-z]{5,}", item := item.strip()) and not item.endswith("s"):
                    yield item, next(iter(classes))


def _listings(label: Document) -> Iterator[tuple[str, str]]:
    """Each list of examples, after the words or the table's heading that introduce it."""
    for section in label.sections:
        if section.topic in (Topic.INTERACTIONS, Topic.CONTRAINDICATIONS):
            for listing in _LISTING.finditer(label.text, section.start, section.end):
                lead = label.text[max(0, listing.start() - 48) : listing.start()].rstrip("(, ")
                yield re.split(r"[.;:,)] ", lead)[-1], listing[1]
    for row in label.rows:
        if label.text.startswith("Examples", row.start):
            yield row.context.rpartition(": ")[2], label.text[row.start : row.end]
