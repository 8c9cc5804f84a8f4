"""The models, a package each, and the text pipeline that they share. No SQL, no mail."""

from pathlib import Path

DATA = Path(__file__).parent / "data"
