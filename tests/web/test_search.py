"""Searching through the API, the client, GraphQL and the command."""

import json

import pytest

from graphium.errors import InvalidInput
from tests.support.in_process import graphium
from tests.support.maps import Map

TOWN = Map("A-B-C", ways={"AB": "name=Avinguda Meritxell", "BC": "name=Carrer Nou, ref=CG-1"})


def test_every_way_of_asking_finds_the_same_street(site, tmp_path):
    central, file = site.central(), TOWN.write(tmp_path / "town.osm")
    central.client.import_version(file, "town", "v1")
    central.client.activate("town", "v1")
    (satellite,) = site.satellites("north", graph="town")
    id = TOWN.segment("BC")["id"]
    for server in (central, satellite):
        (street,) = server.client.search("town", "cg 1", near=(9, 0))
        assert (street.name, street.segment_ids) == ("Carrer Nou", [id])
    query = '{ search(text: "CARRER nou") { id } }'
    assert satellite.client.graphql("town", query) == {"search": [{"id": str(id)}]}
    assert str(id) in graphium("query", file, query, "--graphql").stdout
    assert "Carrer Nou" in central.cli("search", "town@current", "carrer", "nou").stdout
    assert json.loads(graphium("search", file, "way/2", "--json").stdout)[0]["ref"] == "CG-1"
    with pytest.raises(InvalidInput, match="latitude"):
        central.client.search("town", "nou", near=(9, 100))
