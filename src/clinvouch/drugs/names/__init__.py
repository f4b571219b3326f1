"""The drugs and classes of drugs that a text names, and the stored labels that are theirs."""

from clinvouch.drugs.names.class_mentions import ClassMention, find_classes
from clinvouch.drugs.names.drug_names import DrugNames
from clinvouch.drugs.names.mentions import DrugMention

__all__ = ["ClassMention", "DrugMention", "DrugNames", "find_classes"]
