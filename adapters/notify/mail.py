"""Plain-text e-mail over SMTP."""

import asyncio
from email.message import EmailMessage
from email.utils import formatdate
from typing import Literal

import aiosmtplib
from pydantic import BaseModel, Field, SecretStr

from memory.basics import one_line
from memory.callers import Mailbox
from memory.errors import NotifierFailed

_TIMEOUT_SECONDS = 10


class SmtpSettings(BaseModel):
    host: str | None = None
    port: int = Field(default=587, ge=1, le=65535)
    security: Literal["starttls", "tls", "none"] = "starttls"
    username: str | None = None
    password: SecretStr | None = None
    from_address: Mailbox | None = None


async def send_mail(smtp: SmtpSettings, mail_id: str, to: str, subject: str, body: str) -> None:
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = smtp.from_address, to, one_line(subject)
    message["Date"], message["Auto-Submitted"] = formatdate(), "auto-generated"
    message["Message-ID"] = f"<{mail_id}@{str(smtp.from_address).rpartition('@')[2]}>"
    message.set_content(body, cte="quoted-printable")
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            await aiosmtplib.send(
                message,
                hostname=smtp.host,
                port=smtp.port,
                username=smtp.username,
                password=smtp.password.get_secret_value() if smtp.password else None,
                use_tls=smtp.security == "tls",
                start_tls=smtp.security == "starttls",
            )
    except aiosmtplib.SMTPRecipientsRefused as error:
        raise _refusal(error.recipients[0]) from None
    except aiosmtplib.SMTPResponseException as error:
        raise _refusal(error) from None
    except (aiosmtplib.SMTPException, OSError) as error:
        reason = f"The mail server failed: {str(error) or 'timed out'}"
        raise NotifierFailed(reason, for_log="The mail server failed.") from None


def _refusal(error: aiosmtplib.SMTPResponseException) -> NotifierFailed:
    answer, lasting = f"The mail server answered {error.code}", error.code >= 500
    return NotifierFailed(f"{answer}: {error.message}", lasting=lasting, for_log=f"{answer}.")
