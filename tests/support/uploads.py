"""Sending an import by hand, and finding what it left behind."""


def upload(central, graph, version, name, content, **query):
    route = f"segments/graphs/{graph}/versions/{version}"
    return central.http.post(route, files={"file": (name, content)}, params=query)


def leftovers(server):
    folders = [server.data / name for name in ("work", "files", "cache")]
    return {path for folder in folders for path in folder.glob("*")}
