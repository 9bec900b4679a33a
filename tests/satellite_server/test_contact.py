from tests.support.servers import eventually
from tests.system.operations.scraping import Scrape


def test_a_satellites_metrics_show_lost_contact_until_it_is_back(site, graph):
    central = site.central()
    (satellite,) = site.satellites("north", graph=graph)

    def lost():
        return Scrape(satellite)("contact_lost", graph=graph)

    assert lost() == 0
    central.stop()
    eventually(lambda: lost() == 1)
    central.start()
    eventually(lambda: lost() == 0)
