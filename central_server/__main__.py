"""The command graphium-central."""

from functools import partial

from central_server.app import ROOT, central_app
from central_server.settings import CentralSettings
from graphium.server.settings import reveal
from graphium.store.files import open_files
from graphium.web.serve import exit_on_error, prepare, serve


def main() -> None:
    with exit_on_error():
        settings = CentralSettings(_cli_parse_args=True, _cli_prog_name="graphium-central")
        prepare(settings, reveal(settings.database_url))
        open_files(settings.data, settings.storage_url)  # fail here, not in each worker
        serve(partial(central_app, settings), settings, ROOT, ROOT.removesuffix("api"))


if __name__ == "__main__":
    main()
