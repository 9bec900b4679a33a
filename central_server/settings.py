"""The central's options."""

from typing import Annotated

from pydantic import AfterValidator, ByteSize, Field, SecretStr

from central_server.console.base_map import check_template
from graphium.fleet.state import Timing
from graphium.layers.limits import MAX_RECORDS, LayerLimits
from graphium.models.base import Name
from graphium.server.settings import ServerSettings

_DEFAULT = Timing()


class CentralSettings(ServerSettings):
    """Run a Graphium central. Every option is also a variable: --data is GRAPHIUM_DATA."""

    port: int = Field(8080, ge=0, le=65535)
    """The port to listen on."""
    name: Name = "central"
    """The name in this server's status."""
    database_url: SecretStr | None = None
    """postgresql://USER:PASSWORD@HOST/DATABASE, instead of SQLite in the data folder."""
    storage_url: str | None = None
    """A shared folder or s3://BUCKET/PREFIX for version files, instead of the data folder."""
    max_upload: ByteSize = Field(ByteSize(16 << 30), gt=0)
    """The size of the largest import, such as 20GB."""
    max_records: int = Field(MAX_RECORDS, ge=2)
    """The most records in a graph's layers. The layers' other limits grow with it."""
    check_timeout: float = Field(_DEFAULT.check, gt=0, le=86_400)
    """The seconds that a member may go without progress before an activation aborts."""
    hold_timeout: float = Field(_DEFAULT.hold, gt=0, le=600)
    """The seconds that members have to close their gates."""
    base_map: Annotated[str, AfterValidator(check_template)] | None = None
    """Picture tiles to put under the console's map, such as https://HOST/{z}/{x}/{y}.png."""
    base_map_credit: str | None = None
    """The text that the base map's licence asks for."""

    @property
    def layer_limits(self) -> LayerLimits:
        return LayerLimits(self.max_records)

    @property
    def timing(self) -> Timing:
        return Timing(check=self.check_timeout, hold=self.hold_timeout)
