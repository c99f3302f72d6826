"""Email over SMTP, as text and HTML."""

import re
import smtplib
import ssl
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import formatdate, parseaddr
from html import escape

from yourcall.notify.channels.http import on_thread
from yourcall.notify.failures import TIMEOUT_SECONDS, Failure, unreachable
from yourcall.notify.rendering import RenderedMessage
from yourcall.settings.notify import Smtp
from yourcall.settings.paths import LOOPBACK

_PORTS = {"tls": 465, "starttls": 587, "none": 25}
_PAGE = """\
<!doctype html>
<html lang="{language}">
<body style="margin:0;padding:24px;font:16px/1.5 system-ui,sans-serif">
<div style="max-width:36em;overflow-wrap:anywhere">
<h1 style="margin:0 0 16px;font-size:20px;line-height:1.3">{title}</h1>
{lines}
<p style="margin:24px 0"><a href="{url}" style="display:inline-block;padding:10px 20px;\
border-radius:8px;background:#4f46e5;color:#fff;font-weight:600;text-decoration:none">{link}</a></p>
</div>
</body>
</html>
"""


async def send(smtp: Smtp, recipient: str, rendered: RenderedMessage) -> None:
    try:
        await on_thread(lambda: _submit(smtp, recipient, _compose(smtp, recipient, rendered)))
    except smtplib.SMTPRecipientsRefused as refusal:
        raise _refused(*refusal.recipients[recipient]) from None
    except smtplib.SMTPResponseException as refusal:
        raise _refused(refusal.smtp_code, refusal.smtp_error) from None
    except smtplib.SMTPNotSupportedError as error:
        raise Failure("refused", str(error), transient=False) from None
    except (OSError, UnicodeError) as error:
        cause = error.__context__  # smtplib reports a timeout as a disconnection
        raise unreachable(cause if isinstance(cause, TimeoutError) else error) from None


def _compose(smtp: Smtp, recipient: str, rendered: RenderedMessage) -> EmailMessage:
    message = rendered.message
    mail = EmailMessage()
    mail["From"] = smtp.sender
    mail["To"] = recipient
    mail["Date"] = formatdate(usegmt=True)
    # The library would decode an encoded word in the subject, and that can hold a line break.
    mail["Subject"] = message.title.replace("=?", "= ?")
    mail["Message-ID"] = f"<{rendered.id}@{parseaddr(smtp.sender)[1].rpartition('@')[2]}>"
    mail["Auto-Submitted"] = "auto-generated"
    text = "\n".join([message.title, "", *message.lines, "", f"{message.link}:", message.url])
    mail.set_content(text, cte="quoted-printable")
    page = _PAGE.format(
        language=rendered.words.language,
        title=escape(message.title),
        lines="\n".join(f'<p style="margin:6px 0">{escape(line)}</p>' for line in message.lines),
        url=escape(message.url),
        link=escape(message.link),
    )
    mail.add_alternative(page, subtype="html", cte="quoted-printable")
    return mail


def _submit(smtp: Smtp, recipient: str, mail: EmailMessage) -> None:
    usual = "tls" if smtp.port == _PORTS["tls"] else "none" if smtp.host in LOOPBACK else "starttls"
    security = smtp.security or usual
    port = smtp.port or _PORTS[security]
    if security == "tls":
        context = ssl.create_default_context()
        connection: smtplib.SMTP = smtplib.SMTP_SSL(
            smtp.host, port, timeout=TIMEOUT_SECONDS, context=context
        )
    else:
        connection = smtplib.SMTP(smtp.host, port, timeout=TIMEOUT_SECONDS)
    with closing(connection):
        if security == "starttls":
            connection.starttls(context=ssl.create_default_context())
        if smtp.username:
            connection.login(smtp.username, smtp.password)
        connection.send_message(mail, to_addrs=[recipient])
        with suppress(OSError):  # the message has been taken
            connection.quit()


def _refused(code: int, said: bytes | str) -> Failure:
    """Only the codes are kept, since a server's own words may quote what it was sent."""
    text = said.decode("latin-1") if isinstance(said, bytes) else said
    enhanced = re.match(r"\d\.\d{1,3}\.\d{1,3}\b", text)
    detail = f"SMTP {code} {enhanced[0] if enhanced else ''}".strip()
    if code < 500:
        return Failure("busy", detail, transient=True)
    return Failure("credentials" if code in (530, 534, 535) else "refused", detail, transient=False)
