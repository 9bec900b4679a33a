"""The accounts file: a JSON list of accounts with hashed passwords."""

import json
import shutil
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from graphium.errors import Unavailable
from graphium.models.accounts import StoredAccount
from graphium.models.base import explain
from graphium.util.atomic import replacing

_ACCOUNTS = TypeAdapter(list[StoredAccount])


def read_accounts(path: Path) -> dict[str, StoredAccount]:
    try:
        accounts = _ACCOUNTS.validate_python(json.loads(path.read_bytes()))
    except ValidationError as error:
        cause = explain(error.errors())
    except ValueError as error:
        cause = f"it is not JSON ({error})"
    except OSError as error:
        cause = str(error.strerror)
    else:
        return {account.name: account for account in accounts}
    raise Unavailable(f"cannot read the accounts file {path.name}: {cause}")


def write_accounts(path: Path, accounts: dict[str, StoredAccount]) -> None:
    """Replace the file, keeping its permissions. A new one is for its owner alone."""
    with replacing(path) as draft:
        draft.touch(mode=0o600)
        draft.write_bytes(_ACCOUNTS.dump_json(list(accounts.values()), indent=2) + b"\n")
        if path.exists():
            shutil.copymode(path, draft)
