"""The pages as plain HTTP, and the text that a person could read on them."""

from html.parser import HTMLParser

import httpx2

from yourcall.model.values import digest
from yourcall.server.identity import SESSION_COOKIE

_READ_OUT = ("aria-label", "alt", "title", "placeholder")
_WITHOUT_END = ("input", "img", "br", "meta", "link", "hr")


class Site(httpx2.Client):
    """Signed in as a `yourcall.testing.Person`."""

    def __init__(self, person, language="en"):
        super().__init__(
            base_url=person.api.url,
            cookies={SESSION_COOKIE: person.api.token},
            headers={"accept-language": language},
            follow_redirects=True,
            trust_env=False,
            verify=False,
            timeout=60,
        )
        self._token = digest("form", person.api.token)

    def submit(self, path, /, **fields):
        return self.post(path, data={"form_token": self._token} | fields)


class Page(HTMLParser):
    """`text` is everything shown or read out. `words` leaves out what is marked as code."""

    def __init__(self, reply):
        super().__init__()
        self.tags, self._texts, self._words, self._is_code = [], [], [], [False]
        self.feed(reply.text)
        self.text, self.words = (" ".join(" ".join(t).split()) for t in (self._texts, self._words))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, given := dict(attrs)))
        is_code = self._is_code[-1] or tag in ("code", "kbd") or given.get("translate") == "no"
        self._is_code.append(is_code)
        for name in _READ_OUT:
            self.handle_data(given.get(name) or "")
        if tag in _WITHOUT_END:
            self._is_code.pop()

    def handle_endtag(self, tag):
        if tag not in _WITHOUT_END:
            self._is_code.pop()

    def handle_data(self, data):
        self._texts.append(data)
        if not self._is_code[-1]:
            self._words.append(data)

    def values(self, tag, attribute):
        return [given[attribute] for name, given in self.tags if name == tag and attribute in given]
