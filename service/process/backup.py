"""`stream-fmm backup`: a copy of either kind of store, which appears whole or not at all."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from service.messages.errors import StoreError
from service.settings import StoreSettings
from service.store import sqlite
from stream_fmm.errors import InputError

DUMP_NAME = "store.dump"


def back_up(settings: StoreSettings, folder: Path) -> Path:
    """Returns the file that it wrote."""
    copy = folder / (DUMP_NAME if settings.database else sqlite.FILE_NAME)
    if any(folder.glob(f"{copy.name}*")):
        raise InputError(f"{folder} holds a store already: choose a new folder")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".unfinished-", dir=folder) as scratch:
        draft = Path(scratch).resolve() / copy.name
        try:
            if settings.database:
                _dump(settings.database.get_secret_value(), draft)
            else:
                sqlite.back_up(settings.data_dir, draft)
        except StoreError as error:
            raise StoreError(f"the store was not copied: {error}") from error
        _sync(draft)
        draft.rename(copy)
    _sync(folder)
    return copy


def _dump(address: str, copy: Path) -> None:
    """The password goes in the environment, so that it does not show in the list of processes."""
    from service.cluster import require_extra

    require_extra()
    from psycopg.conninfo import conninfo_to_dict, make_conninfo

    parts = {name: str(value) for name, value in conninfo_to_dict(address).items()}
    secret = {"PGPASSWORD": parts.pop("password")} if "password" in parts else {}
    command = ["pg_dump", "--format=custom", "--no-password", f"--file={copy}", make_conninfo(**parts)]
    done = subprocess.run(command, env=os.environ | secret, capture_output=True, text=True, check=False)
    if done.returncode:
        raise StoreError(done.stderr.strip())


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
