"""Both servers describe their API."""


def test_each_server_has_a_description_and_a_page_for_it(site):
    for server in (site.central(), *site.satellites("satellite")):
        description = server.http.get("openapi.json").raise_for_status().json()
        assert any(
            path.endswith("/segments/graphs/{graph}/versions/{version}")
            for path in description["paths"]
        )
        assert "swagger" in server.http.get("docs").raise_for_status().text.lower()
        assert "graphium_" in server.http.get("metrics").raise_for_status().text
