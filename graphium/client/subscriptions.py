"""A satellite's subscriptions."""

from graphium.client.connection import Calls, path
from graphium.errors import NotFound
from graphium.models.api import SubscriptionStatus


class Subscriptions(Calls):
    def subscribe(
        self,
        graph: str,
        central: str,
        group: str,
        user: str | None = None,
        password: str | None = None,
        *,
        central_graph: str | None = None,
    ) -> None:
        """Have this satellite follow a graph or view of the central at a URL."""
        route = path("graphs/{}/subscriptions", graph)
        query = {"url": central, "groupname": group, "user": user, "centralgraph": central_graph}
        self._http.send("POST", route, {"password": password}, servername="central", **query)

    def unsubscribe(self, graph: str) -> None:
        self._http.send("DELETE", path("graphs/{}/subscriptions", graph))

    def subscriptions(self) -> list[SubscriptionStatus]:
        try:
            return self._http.get(list[SubscriptionStatus], "subscriptions")
        except NotFound:
            return []
