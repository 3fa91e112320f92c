"""Where the entailment model's files come from: the Hugging Face cache, or the user's folder."""

from __future__ import annotations

import hashlib
import sys
from pathlib import Path

from gradewell.records.errors import BadInput

REPOSITORY = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
REVISION = "b5113eb38ab63efdd7f280f8c144ea8b13f978ce"
FILES = ("config.json", "tokenizer.json", "model.safetensors")
FOLDER_SETTING = "GRADEWELL_JUDGE_MODEL"
_MEGABYTES = 574


def model_identity(folder: Path | None) -> str:
    """The model's id, found without a download and without reading all the weights."""
    if folder is None:
        return f"{REPOSITORY}@{REVISION}"
    digest = hashlib.sha256()
    for path in (folder / name for name in FILES):
        if path.is_file():
            with path.open("rb") as file:
                size = file.seek(0, 2)
                for part in range(16):
                    file.seek(size * part // 16)
                    digest.update(b"%d" % size + file.read(16_384))
    return digest.hexdigest()


def model_folder(folder: Path | None) -> Path:
    """The folder that holds the model's files, downloading them first if need be."""
    if folder is None:
        return _cached() or _download()
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise BadInput(
            f"{FOLDER_SETTING} names {folder}, which has no {', '.join(missing)}. "
            f"Copy them there from https://huggingface.co/{REPOSITORY}, or unset {FOLDER_SETTING}."
        )
    return folder


def is_downloaded(folder: Path | None) -> bool:
    return folder is not None or _cached() is not None


def _cached() -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = [try_to_load_from_cache(REPOSITORY, name, revision=REVISION) for name in FILES]
    paths = [Path(path) for path in found if isinstance(path, str)]
    return paths[0].parent if len(paths) == len(FILES) else None


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    print(
        f"Downloading the embedded judge's model, once: {REPOSITORY}, {_MEGABYTES} MB.",
        file=sys.stderr,
        flush=True,
    )
    try:
        paths = [hf_hub_download(REPOSITORY, name, revision=REVISION) for name in FILES]
    except Exception as error:  # the hub, its HTTP client and the disk share no base class
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise BadInput(
            f"Could not download the embedded judge's model {REPOSITORY}: {cause} "
            f"Try again with a connection to Hugging Face, or put {', '.join(FILES)} in a folder "
            f"and set {FOLDER_SETTING} to it."
        ) from error
    return Path(paths[0]).parent
