"""Every built-in rule is held to the examples that stand beside it."""

import pytest

from yourcall.policy import files
from yourcall.policy.assessment import read
from yourcall.policy.findings import CATEGORY_RISKS, Report
from yourcall.policy.rulebook import book, ecosystems
from yourcall.policy.site import Site

RULES = [
    *(("shell", rule) for ecosystem in ecosystems() for rule in ecosystem["rule"]),
    *(("shell", rule) for rule in book("code")["rule"]),
    *(("sql", rule) for rule in book("sql")["rule"]),
    *(("file", rule) for rule in book("files")["rule"]),
]


def reasons(kind, example):
    report = Report(Site())
    if kind == "file":
        files.read_change(report, *([example, None] if isinstance(example, str) else example))
    else:
        read(report, kind, example)
    return {finding.reason for finding in report.findings}


@pytest.mark.parametrize(("kind", "rule"), RULES, ids=[rule["reason"] for _, rule in RULES])
def test_a_rule_agrees_with_its_examples(kind, rule):
    assert rule["passes"]
    assert [each for each in rule["passes"] if reasons(kind, each)] == []
    if rule["reason"] in ("shell", "sql", "tree"):  # the strings that the call is given decide
        assert all(reasons(kind, each) for each in rule["asks"])
    elif rule["reason"] != "harmless":
        assert rule["asks"]
        assert [each for each in rule["asks"] if rule["reason"] not in reasons(kind, each)] == []


def test_every_reason_is_a_sentence_in_both_languages_with_known_categories():
    for entry in book("reasons").values():
        assert ("{what}" in entry["en"]) == ("{what}" in entry["zh"])
        assert not entry["zh"].isascii()
        assert set(entry.get("categories", ())) <= set(CATEGORY_RISKS)
