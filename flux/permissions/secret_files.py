"""Files that usually hold credentials, known by their names."""

from pathlib import Path

from flux import paths

_NAMES = {
    ".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".htpasswd", ".git-credentials",
    ".vault-token", ".dev.vars", ".secrets", "credentials.json", ".credentials.json", "credentials.toml",
    "secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml", "kubeconfig",
}  # fmt: skip
_BEGINNINGS = (".env.", ".env-", ".env_", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
_ENDINGS = (".env", ".env~", ".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".ppk", ".tfstate", ".tfvars")
_FOLDERS = {".ssh", ".gnupg", ".aws", ".azure", ".kube"}
_IN_FOLDER = {(".docker", "config.json"), ("gh", "hosts.yml"), (".codex", "auth.json"), (".flux", "auth.json")}
_MEANT_TO_SHARE = {"example", "sample", "template", "dist", "defaults", "pub"}


def is_secret(path: Path) -> bool:
    """Whether the name, in any letter case, is one that credentials are kept under. Links are not followed."""
    *folders, name = str(path).lower().split("/")
    if name in _NAMES or name.startswith(_BEGINNINGS) or name.endswith(_ENDINGS):
        return _MEANT_TO_SHARE.isdisjoint(name.replace("-", ".").replace("_", ".").split("."))
    if name in _FOLDERS or not _FOLDERS.isdisjoint(folders):
        return True
    if name == "auth.json" and path.parent.resolve() == paths.home().resolve():
        return True
    return (*folders[-1:], name) in _IN_FOLDER
