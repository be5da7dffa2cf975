"""What an operator can set, each as an environment variable `CORRPOWER_<NAME>`."""

import os
from typing import Self
from urllib.parse import quote

from platformdirs import user_data_path
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from corrpower_schema.errors import InputError, Problem

MAX_PILOT_VALUES = 10_000
BRIEF_CHUNK_SECONDS = 0.15


class Limits(BaseSettings):
    """The largest study that is accepted."""

    model_config = SettingsConfigDict(env_prefix="CORRPOWER_", env_ignore_empty=True, frozen=True)

    max_spec_bytes: PositiveInt = 10**6
    max_cells: PositiveInt = 10**5
    max_calibrated: PositiveInt = 1000
    max_rows: PositiveInt = 2 * 10**6
    max_replicates: int = Field(10**8, gt=0, lt=2**31)
    max_permutations: PositiveInt = 10**6
    max_chunks: PositiveInt = 10**6
    max_n: PositiveInt = 10**6
    max_n_quadratic: int = Field(5000, gt=0, lt=2**16)
    max_replicate_seconds: PositiveFloat = 60
    max_detail_bytes: PositiveInt = 250 * 10**6


def _local_database() -> SecretStr:
    path = user_data_path("corrpower") / "studies.sqlite3"
    return SecretStr(f"sqlite:///{quote(path.as_posix())}")


class Settings(Limits):
    database_url: SecretStr = Field(default_factory=_local_database)
    broker_url: SecretStr = SecretStr("redis://127.0.0.1:6379/0")
    url: str | None = None
    token: SecretStr | None = None
    lease_seconds: PositiveFloat = 30
    chunk_seconds: PositiveFloat = 4
    max_request_seconds: PositiveFloat = 60
    max_request_bytes: PositiveInt = 620 * 10**6

    def with_brief_chunks(self, seconds: float = BRIEF_CHUNK_SECONDS) -> Self:
        """So that even a small study uses every core, and passes between a large one's chunks."""
        return self.model_copy(update={"chunk_seconds": min(self.chunk_seconds, seconds)})

    @classmethod
    def from_environment(cls) -> Self:
        try:
            return cls(_secrets_dir=os.environ.get("CORRPOWER_SECRETS_DIR") or None)
        except ValidationError as error:
            raise InputError(
                Problem(e["msg"], (f"CORRPOWER_{e['loc'][0]}".upper(),)) for e in error.errors()
            ) from None
