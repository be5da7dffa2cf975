"""Generates the secrets of a docker-compose deployment, one to a file."""

import secrets
from pathlib import Path


def write_secrets(folder: Path, postgres: str, redis: str) -> None:
    """The names that start with `corrpower_` are settings, read through CORRPOWER_SECRETS_DIR."""
    folder.mkdir(parents=True, exist_ok=True)

    def write(name: str, content: str) -> None:
        # By a rename, so that a crash cannot leave half a password behind.
        draft = folder / f"{name}.new"
        draft.write_text(f"{content}\n")
        draft.replace(folder / name)

    def kept(name: str) -> str:
        if not (folder / name).exists():
            write(name, secrets.token_hex(24))
        return (folder / name).read_text().strip()

    kept("corrpower_token")
    database_password, broker_password = kept("postgres_password"), kept("redis_password")
    write("redis.conf", f"requirepass {broker_password}")
    write(
        "corrpower_database_url", f"postgresql://corrpower:{database_password}@{postgres}/corrpower"
    )
    write("corrpower_broker_url", f"redis://:{broker_password}@{redis}/0")
