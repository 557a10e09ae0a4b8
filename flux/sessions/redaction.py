"""Masking whatever is shaped like a credential, in text that is about to be shared."""

import re

MASK = "[masked]"

_TOKENS = [
    r"(?:sk|xai|glpat|pypi|xox[a-z]|xapp)-[\w-]{16,}",  # model vendors, GitLab, PyPI, Slack
    r"(?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|gsk)_\w{16,}",  # Stripe, GitHub, Groq
    r"(?:hf|npm)_[A-Za-z0-9]{30,}",
    r"A[KS]IA[A-Z0-9]{16}\b",  # AWS
    r"(?:AIza|ya29\.)[\w-]{30,}",  # Google
    r"SG\.[\w-]{16,}\.[\w-]{16,}",  # SendGrid
    r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",  # a JSON Web Token
]
_SECRET_NAME = r"(?i:(?:api|access|secret|private)[_-]?key|secret|token|passw(?:or)?d)"
_VALUE = r"[\w.+/=-]"

# In each pattern, the first group is kept and the rest is masked.
_PATTERNS = [
    r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----\s?)(?:(?!-----|\n\n\n)[\w\s+/=:,\\→-])+",
    rf"(^|[^A-Za-z0-9_-]|\\n)(?:{'|'.join(_TOKENS)})",
    r"(\b(?:[Bb]earer|Authorization: (?:Basic|token)) +)[\w.~+/=-]{16,}",
    r"(://[^\s:/@]{0,200}:)[^\s/@]{3,200}(?=@)",
    # A value with no digit, or with a bracket after it, is more likely code than a secret.
    rf"""({_SECRET_NAME}\\?["']? ?[:=] ?\\?["']?)(?={_VALUE}{{0,80}}\d)(?!{_VALUE}{{0,80}}+[(\[]){_VALUE}{{12,}}""",
]


def redact(text: str) -> str:
    for pattern in _PATTERNS:
        text = re.sub(pattern, rf"\1{MASK}", text, flags=re.ASCII)
    return text
