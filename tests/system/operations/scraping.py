from prometheus_client.parser import text_string_to_metric_families


class Scrape:
    """A server's metrics at one instant."""

    def __init__(self, server, **options):
        self.text = server.http.get("metrics", **options).raise_for_status().text
        families = text_string_to_metric_families(self.text)
        self.samples = [sample for family in families for sample in family.samples]

    def find(self, name, **labels):
        named = (each for each in self.samples if each.name == f"graphium_{name}")
        return [each for each in named if labels.items() <= each.labels.items()]

    def __call__(self, name, **labels):
        """Return the sum of the samples with these labels, or None if there are none."""
        found = self.find(name, **labels)
        return sum(each.value for each in found) if found else None
