"""Events from a URL that is asked again and again."""

import httpx
import orjson
from xxhash import xxh3_128_intdigest

from graphium.analysis.history.records import Parser, document, events_of
from graphium.analysis.history.source import Source
from graphium.errors import InvalidInput, TooLarge, Unreachable
from graphium.net.downloads import shown, split_credentials
from graphium.net.http import reaching, uses_environment

MAX_REPLY_BYTES = 256 << 20


class RestFeed(Source):
    """A feed may repeat itself: each distinct record is taken once."""

    is_feed = True

    def __init__(self, url: str, parser: Parser | None) -> None:
        super().__init__()
        try:
            self._home, self._name = httpx.URL(url), shown(url)
        except httpx.InvalidURL:
            raise InvalidInput("the feed's URL is not valid") from None
        self._url, self._parser = url, parser
        self._seen: set[int] = set()
        self._since = 0
        _, account = split_credentials(url)
        self._http = httpx.Client(
            auth=account, timeout=60, follow_redirects=True, trust_env=uses_environment(url)
        )

    def poll(self) -> None:
        url: httpx.URL | None = httpx.URL(self._url.replace("{since}", str(self._since)))
        asked = set()
        try:
            while url and url not in asked:
                asked.add(url)
                url = self._take_page(url)
        except InvalidInput as error:
            page = f"page {len(asked)} of " * (len(asked) > 1)
            raise type(error)(f"cannot read {page}{self._name}: {error}") from error.__cause__
        self._since = self.times.as_written(self.newest or 0)

    def close(self) -> None:
        self._http.close()

    def _take_page(self, url: httpx.URL) -> httpx.URL | None:
        """Return the next page's address. After a page with nothing on it there is none."""
        body = bytearray()
        with reaching(self._name), self._http.stream("GET", url) as reply:
            if not reply.is_success:
                status = f"{reply.status_code} {reply.reason_phrase}"
                raise Unreachable(f"{self._name} answered {status}")
            for chunk in reply.iter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise TooLarge(f"a reply may have at most {MAX_REPLY_BYTES >> 20} MiB")
        page = document(bytes(body))
        hashed = [(_hash(placed[1]), placed) for placed in page.records]
        unseen = (each for key, each in hashed if key not in self._seen)
        self._add(events_of(unseen, self._parser, self.times))
        self._seen.update(key for key, _ in hashed)
        following = page.next or reply.links.get("next", {}).get("url")
        return self._within_feed(url, following) if following and hashed else None

    def _within_feed(self, url: httpx.URL, link: object) -> httpx.URL:
        """The feed's account goes with every request, so none may go to another server."""
        try:
            joined = url.join(str(link))
        except (httpx.InvalidURL, ValueError):
            raise InvalidInput("its link to the next page is not valid") from None
        if (joined.scheme, joined.netloc) != (self._home.scheme, self._home.netloc):
            raise InvalidInput("its next page is on another server")
        return joined


def _hash(record: object) -> int:
    return xxh3_128_intdigest(record if isinstance(record, bytes) else orjson.dumps(record))
