import asyncio

import pytest
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from tests.browser.detection.pages import LOGIN, article, buttons, modal
from yourcall.browser.detection import vision

UNKNOWN_DIALOG = article(modal("<canvas></canvas><input>"))


def model_that_says(need, confidence, pictures=None):
    async def answer(messages, info):
        if pictures is not None:
            pictures.append(messages[0].parts[-1].content[0].data)
        opinion = {"need": need, "confidence": confidence}
        return ModelResponse([ToolCallPart(info.output_tools[0].name, opinion)])

    return FunctionModel(answer)


@pytest.mark.parametrize("html", [LOGIN, article()], ids=["login", "article"])
def test_the_model_is_not_asked_where_the_structure_is_sure(tab, html):
    pictures = []
    found = tab.open(html).detect(model=model_that_says("captcha", 1, pictures))
    assert (found.source, pictures) == ("structure", [])


def test_a_surer_model_decides(tab):
    found = tab.open(UNKNOWN_DIALOG).detect(model=model_that_says("captcha", 0.9))
    assert (found.intervention_type, found.confidence, found.source) == ("captcha", 0.9, "vision")
    assert tab.detect(model=model_that_says("captcha", 0.5)) == tab.detect()


def test_a_model_that_agrees_keeps_the_details(tab):
    tab.open(buttons("Continue with Apple"))
    found = tab.detect(model=model_that_says("password", 0.9))
    assert (found.auth_type, found.provider, found.confidence) == ("social", "apple", 0.9)
    assert tab.detect(model=model_that_says("none", 0.9)).intervention_type == "none"


async def crash(messages, info):
    raise ConnectionError("refused")


async def ramble(messages, info):
    return ModelResponse([TextPart("It is a nice page.")])


async def hang(messages, info):
    await asyncio.Event().wait()


@pytest.mark.parametrize(
    "model",
    [*map(FunctionModel, (crash, ramble)), model_that_says("tea", 7), "nobody:nothing"],
    ids=["crash", "ramble", "nonsense", "unknown"],
)
def test_a_failing_model_leaves_the_verdict_standing(tab, model, caplog):
    assert tab.open(buttons("Continue with Apple")).detect(model=model) == tab.detect()
    assert "gave no opinion" in caplog.text


def test_a_silent_model_is_not_waited_for(tab, monkeypatch, caplog):
    monkeypatch.setattr(vision, "SECONDS", 0.5)
    assert tab.open(UNKNOWN_DIALOG).detect(model=FunctionModel(hang)) == tab.detect()
    assert "TimeoutError" in caplog.text


def test_the_picture_is_the_same_whatever_was_typed(tab):
    pictures = []
    tab.open(UNKNOWN_DIALOG)
    for typed in ("one secret", "another"):
        tab.run(tab.page.fill("input", typed))
        tab.detect(model=model_that_says("none", 0.9, pictures))
    assert pictures[0].startswith(b"\x89PNG")
    assert pictures[0] == pictures[1]


def test_the_caller_may_take_the_picture(tab):
    async def screenshot():
        return b"own picture"

    pictures = []
    model = model_that_says("none", 0.9, pictures)
    tab.open(UNKNOWN_DIALOG).detect(model=model, screenshot=screenshot)
    assert pictures == [b"own picture"]
