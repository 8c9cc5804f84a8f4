"""The date before which a submission is not published."""

import re
from datetime import UTC, datetime

from gateway.config import DAY, Settings
from gateway.errors import Problem
from gateway.message.fields import DATE
from gateway.transfer import dates

MOST_DAYS = 2 * 365
GRACE_DAYS = 4  # it may have ended while the submission waited to be confirmed


def ends(written: str, settings: Settings, now: int) -> int:
    """The start of that day in the archive's time zone; 0 for none."""
    text = re.sub(r"(?i)^(?:until|till) ", "", written.strip(" ."))
    if text.lower() in ("", "no", "none"):
        return 0
    try:
        if not re.fullmatch(DATE, text, re.I) or len(re.findall(r"\d+|[^\W\d]{3,}", text)) < 3:
            raise ValueError(text)
        day = datetime.fromtimestamp(dates.seconds(text), UTC)
    except ValueError:
        raise Problem("submissions.bad_embargo", written=written) from None
    start = int(day.replace(tzinfo=settings.archive.timezone).timestamp())
    if not now - GRACE_DAYS * DAY < start <= now + MOST_DAYS * DAY:
        raise Problem("submissions.embargo_range", years=MOST_DAYS // 365)
    return start
