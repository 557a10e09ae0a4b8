"""Downloading a GGUF model from Hugging Face, by a name like OWNER/REPO or OWNER/REPO:QUANT."""

import hashlib
import os
import re
import shutil
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import msgspec

from flux import files, paths
from flux.errors import FluxError
from flux.events import Ask, Emit, Waiting, confirm
from flux.providers import auth, http
from flux.text import one_line, size

_USUAL_QUANT = "Q4_K_M"
_SHARD = r"-\d{5}-of-\d{5}(?=\.gguf$)"


class _Checksum(msgspec.Struct):
    oid: str  # SHA-256


class _File(msgspec.Struct):
    path: str
    size: int = 0
    lfs: _Checksum | None = None

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name


def is_name(spec: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(:\w[\w.-]*)?", spec, re.ASCII)) and not spec.endswith(".gguf")


def fetch(spec: str, ask: Ask, emit: Emit) -> Path:
    """The model's first file. Once it is here, the hub is never asked again."""
    repo, _, quant = spec.partition(":")
    folder = paths.home() / "models" / repo.lower() / (quant or _USUAL_QUANT).lower()
    if found := _downloaded(folder):
        return found
    wanted = _choose(repo, quant)
    total = sum(file.size for file in wanted)
    if not confirm(ask, f"Download {spec} ({size(total)})?", f"From {_endpoint()} into {paths.display(folder)}"):
        raise FluxError(f"{spec} was not downloaded. Run `flux --local {spec}` in a terminal and answer yes.")
    try:
        with files.locked(folder):
            if total - sum(file.stat().st_size for file in folder.iterdir()) > shutil.disk_usage(folder).free:
                raise FluxError(f"{spec} needs {size(total)} in {paths.display(folder)}. Free some space.")
            for file in reversed(wanted):  # the first one last, since it marks the model as complete
                if not (folder / file.name).exists():
                    _download(repo, file, folder / file.name, emit)
    except OSError as error:
        raise FluxError(f"Cannot write in {paths.display(folder)}: {error.strerror}. Check the disk.") from None
    return folder / wanted[0].name


def _downloaded(folder: Path) -> Path | None:
    return next((f for f in folder.glob("*.gguf") if "-00001-of-" in f.name or not re.search(_SHARD, f.name)), None)


def _endpoint() -> str:
    return (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")


def _headers() -> dict[str, str]:
    if not (token := os.environ.get("HF_TOKEN", "").strip()):
        return {}
    auth.check_key(token, "HF_TOKEN")
    return {"Authorization": f"Bearer {token}"}


def _choose(repo: str, quant: str) -> list[_File]:
    """The file of that quantisation, or all its shards in order."""
    with http.request(f"{_endpoint()}/api/models/{repo}/tree/main?recursive=true", headers=_headers()) as response:
        try:
            listed = msgspec.convert(response.json(), list[_File])
        except msgspec.ValidationError:
            advice = "Check the name; a gated or private model needs HF_TOKEN."
            raise FluxError(f"The hub did not list {repo} (HTTP {response.status}). {advice}") from None
    models: dict[str, list[_File]] = {}
    for file in sorted(listed, key=lambda file: file.path):
        if file.name.endswith(".gguf") and "mmproj" not in file.name.lower():
            models.setdefault(re.sub(_SHARD, "", file.path), []).append(file)
    pattern = rf"(?i)[-./]{re.escape(quant or _USUAL_QUANT)}[-./]"
    matching = [name for name in models if re.search(pattern, f"/{name}")]
    if matching or (len(models) == 1 and not quant):
        return models[min(matching or models, key=len)]
    has = (
        f"It has: {one_line(', '.join(models), 600)}. Write {repo}:QUANT." if models else "Choose one with GGUF files."
    )
    raise FluxError(f"{repo} has no {quant or _USUAL_QUANT} file. {has}")


def _download(repo: str, file: _File, target: Path, emit: Emit) -> None:
    """An interrupted download goes on from where it stopped."""
    partial = target.with_name(f"{target.name}.part")
    with partial.open("a+b") as out:
        if out.tell() < file.size:
            headers = _headers() | ({"Range": f"bytes={out.tell()}-"} if out.tell() else {})
            with http.request(f"{_endpoint()}/{repo}/resolve/main/{quote(file.path)}", headers=headers) as response:
                if response.status not in (200, 206):
                    advice = "A gated model needs HF_TOKEN."
                    raise FluxError(f"The hub refused {one_line(file.name)} (HTTP {response.status}). {advice}")
                done = out.tell() if response.status == 206 else out.truncate(0)
                shown = -1
                for chunk in response.chunks(limit=file.size):
                    done += out.write(chunk)
                    if (percent := done * 100 // file.size) > shown:
                        shown = percent
                        emit(Waiting(f"Downloading {one_line(file.name)}: {percent}% of {size(file.size)}"))
        emit(Waiting(f"Checking {one_line(file.name)}"))
        out.seek(0)
        digest = hashlib.file_digest(out, "sha256").hexdigest()
    if partial.stat().st_size != file.size or (file.lfs and digest != file.lfs.oid):
        partial.unlink()
        raise FluxError(f"{one_line(file.name)} arrived damaged, and was deleted. Try again.")
    partial.rename(target)
