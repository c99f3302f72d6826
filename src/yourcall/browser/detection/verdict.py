"""What `detect` answers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from yourcall.browser.detection.vocabulary import says
from yourcall.model.templates import Language
from yourcall.model.values import Json

if TYPE_CHECKING:
    from playwright.async_api import ElementHandle, Frame, JSHandle

    from yourcall.browser.detection.snapshot import View
    from yourcall.browser.detection.sums import Line, PageSum

InterventionType = Literal[
    "none", "login", "captcha", "payment", "wallet", "verification", "confirmation"
]
AuthType = Literal[
    "password", "username", "otp", "signup", "social", "oauth", "captcha", "card", "express",
    "wallet", "cookies", "age", "region", "terms", "elsewhere", "bank",
]  # fmt: skip
Role = Literal[
    "username", "password", "new_password", "otp", "card_number", "card_name", "card_expiry",
    "card_month", "card_year", "card_cvc", "postal_code", "captcha", "submit",
]  # fmt: skip

# Each kind of need: its type, and its sentence in English and in Chinese.
NEEDS: dict[AuthType, tuple[InterventionType, str, str]] = {
    "password": ("login", "The page asks for a password", "页面要求输入密码"),
    "username": ("login", "The page asks which account to sign in to", "页面要求输入登录账号"),
    "otp": ("login", "The page asks for a one-time code", "页面要求输入一次性验证码"),
    "signup": ("login", "The page asks for a new password", "页面要求设置新密码"),
    "social": ("login", "The page asks to sign in through a provider", "页面要求通过第三方登录"),
    "oauth": ("login", "An app asks for access to an account", "有应用请求访问账号"),
    "captcha": ("captcha", "The page asks for proof of being human", "页面要求完成人机验证"),
    "card": ("payment", "The page asks for a payment card", "页面要求填写银行卡"),
    "express": ("payment", "The page asks to confirm a payment", "页面要求确认付款"),
    "wallet": ("wallet", "The page asks to connect a wallet", "页面要求连接钱包"),
    "cookies": ("verification", "A cookie notice blocks the page", "Cookie 提示挡住了页面"),
    "age": ("verification", "The page asks for the visitor's age", "页面要求确认年龄"),
    "region": ("verification", "The page asks for the visitor's region", "页面要求确认所在地区"),
    "terms": ("verification", "The page asks to accept its terms", "页面要求同意条款"),
    "elsewhere": (
        "confirmation",
        "The sign-in must be confirmed by phone or email",
        "登录需要在手机或邮件中确认",
    ),
    "bank": ("confirmation", "The bank asks to confirm the payment", "银行要求确认这笔付款"),
}
_NOTHING = ("none", "Nothing on the page needs a person", "页面上没有需要人处理的内容")


@dataclass(frozen=True, kw_only=True)
class Field:
    """A visible control of the form that was found. What it holds never leaves the page."""

    role: Role
    frame: Frame = field(repr=False)
    filled: bool
    max_length: int | None
    placeholder: str
    options: tuple[str, ...]  # the values of a `select`, and empty for anything else
    text: str  # of a button
    _elements: JSHandle = field(repr=False)
    _index: int = field(repr=False)

    async def element(self) -> ElementHandle:
        """The very element that was judged. Raises Playwright's `Error` once its frame has left."""
        return await element_of(self._elements, self._index)


async def element_of(elements: JSHandle, index: int) -> ElementHandle:
    element = (await elements.evaluate_handle("(it, i) => it.elements[i]", index)).as_element()
    assert element is not None
    return element


@dataclass(frozen=True, kw_only=True)
class Detection:
    """Whether a page needs a person, and for what."""

    auth_type: AuthType | None = None
    provider: str | None = None
    confidence: float
    oauth_url: str | None = None
    amount: str | None = None  # as the page writes it
    has_captcha: bool = False  # one that is not solved yet, whatever else the page asks for
    fields: tuple[Field, ...] = ()
    source: Literal["structure", "vision"] = "structure"
    rivals: tuple[str, ...] = ()  # the texts of other buttons that may be the one that pays
    view: View | None = field(default=None, repr=False, compare=False)  # what it was judged from

    @property
    def sums(self) -> list[PageSum]:
        return self.view.sums if self.view else []

    @property
    def notes(self) -> list[Line]:
        return self.view.notes if self.view else []

    @property
    def is_code_sent(self) -> bool:
        """Whether it wants a code from a message, for which an authenticator's would be wrong."""
        words = self.view.words if self.view and self.auth_type == "otp" else ""
        return says("login.code_in_message", words) and not says("login.code_in_app", words)

    @property
    def button(self) -> Field | None:
        return next((it for it in self.fields if it.role == "submit"), None)

    @property
    def intervention_type(self) -> InterventionType:
        return NEEDS[self.auth_type][0] if self.auth_type else "none"

    @property
    def wording(self) -> dict[Language, str]:
        """One sentence in each language. It holds none of the page's own text."""
        _, english, chinese = NEEDS[self.auth_type] if self.auth_type else _NOTHING
        if self.provider:
            return {"en": f"{english} ({self.provider}).", "zh": f"{chinese}（{self.provider}）。"}
        return {"en": f"{english}.", "zh": f"{chinese}。"}

    @property
    def details(self) -> str:
        return self.wording["en"]

    def to_json(self) -> Json:
        names = "intervention_type auth_type provider confidence details oauth_url amount"
        found = {name: getattr(self, name) for name in [*names.split(), "has_captcha", "source"]}
        return found | {"fields": [it.role for it in self.fields]}
