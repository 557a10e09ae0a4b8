"""Masking whatever is shaped like a credential, in text that is about to be shared."""

import re

MASK = "[masked]"

_TOKENS = {
    r"(?:sk|xai|glpat|pypi|xox[a-z]|xapp)-[\w-]{16,}": "sk- xai- glpat- pypi- xox xapp-",  # vendors, GitLab, Slack
    r"(?:[sr]k_(?:live|test)|whsec|gsk)_\w{16,}": "k_live_ k_test_ whsec_ gsk_",  # Stripe, Groq
    r"(?:gh[pousr]|github_pat)_\w{16,}": "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_",
    r"(?:hf|npm)_[A-Za-z0-9]{30,}": "hf_ npm_",
    r"A[KS]IA[A-Z0-9]{16}\b": "akia asia",  # AWS
    r"(?:AIza|ya29\.)[\w-]{30,}": "aiza ya29.",  # Google
    r"SG\.[\w-]{16,}\.[\w-]{16,}": "sg.",  # SendGrid
    r"eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*": "eyj",  # a JSON Web Token
}
_SECRET_NAME = r"(?i:(?:api|access|secret|private)[_-]?key|secret|token|passw(?:or)?d)"
_VALUE = r"[\w.+/=-]"

# In each pattern, the first group is kept and the rest is masked. A pattern is slow, so it is tried only on text
# that holds one of its clues.
_PATTERNS = {
    r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----\s?)(?:(?!-----|\n\n\n)[\w\s+/=:,\\→-])+": ["private key"],
    **{rf"(^|[^A-Za-z0-9_-]|\\n)(?:{token})": clues.split() for token, clues in _TOKENS.items()},
    r"(\b(?:[Bb]earer|Authorization: (?:Basic|token)) +)[\w.~+/=-]{16,}": ["bearer ", "authorization:"],
    r"(://[^\s:/@]{0,200}:)[^\s/@]{3,200}(?=@)": ["://"],
    # A value with no digit, or with a bracket after it, is more likely code than a secret.
    rf"""({_SECRET_NAME}\\?["']? ?[:=] ?\\?["']?)(?={_VALUE}{{0,80}}\d)(?!{_VALUE}{{0,80}}+[(\[]){_VALUE}{{12,}}""": [
        "ikey", "skey", "tkey", "ekey", "_key", "-key", "secret", "token", "passw",
    ],
}  # fmt: skip


def redact(text: str) -> str:
    lowered = text.lower()
    for pattern, clues in _PATTERNS.items():
        if any(clue in lowered for clue in clues):
            text = re.sub(pattern, rf"\1{MASK}", text, flags=re.ASCII)
    return text
