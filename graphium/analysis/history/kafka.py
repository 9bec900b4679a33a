"""Events from a Kafka topic. It is read from its start, and no offset is committed."""

import os
import re
from pathlib import Path
from time import monotonic

from graphium.analysis.history.records import Parser, Placed, events_of
from graphium.analysis.history.source import Source
from graphium.errors import InvalidInput, NotFound, Unreachable
from graphium.util.extras import needing

with needing("analysis", "Reading from Kafka"):
    from confluent_kafka import (
        OFFSET_BEGINNING,
        Consumer,
        KafkaError,
        KafkaException,
        TopicPartition,
    )

SETTINGS_FILE = "GRAPHIUM_KAFKA_CONFIG"
_TIMEOUT = 15
_ADDRESS = re.compile(r"kafka://([\w.:,\[\]-]+)/([\w.-]+)", re.IGNORECASE)


class KafkaFeed(Source):
    is_feed = True

    def __init__(self, address: str, parser: Parser | None) -> None:
        super().__init__()
        if not (match := _ADDRESS.fullmatch(address)):
            raise InvalidInput(
                "a topic's address looks like kafka://host:9092/topic. "
                f"Accounts and other settings go in the file that {SETTINGS_FILE} names"
            )
        self._address, self._topic, self._parser = address, match[2], parser
        self._offsets: dict[int, int] = {}
        """Of the next message in each partition."""
        self._trouble = ""
        fixed = {
            "bootstrap.servers": match[1],
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "earliest",
            "error_cb": self._note,
        }
        defaults = {"group.id": "graphium", "log_level": 0}
        try:
            self._consumer = Consumer(defaults | _settings() | fixed)
        except KafkaException as error:
            raise InvalidInput(f"cannot use Kafka's settings: {error.args[0].str()}") from None

    def poll(self) -> None:
        records: list[Placed] = []
        try:
            self._consume(self._ends(), records)
        except KafkaException as error:
            if not self._offsets:  # with nothing assigned, this takes no message
                self._consumer.poll(0)  # but calls `_note` with the deeper cause
            cause = self._trouble or error.args[0].str()
            raise Unreachable(f"cannot reach {self._address}: {cause}") from None
        finally:  # what has been consumed does not come again
            self._take(records)

    def close(self) -> None:
        self._consumer.close()

    def _note(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._trouble = error.str()

    def _take(self, records: list[Placed]) -> None:
        taken, records[:] = records[:], []
        try:
            self._add(events_of(taken, self._parser, self.times))
        except InvalidInput as error:
            raise type(error)(f"cannot read {self._address}: {error}") from error.__cause__

    def _ends(self) -> dict[int, int]:
        """Return where each partition ends now, having started on any that is new."""
        topic = self._consumer.list_topics(self._topic, _TIMEOUT).topics[self._topic]
        if topic.error and topic.error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
            raise NotFound(f"there is no topic {self._address}")
        if topic.error:
            raise KafkaException(topic.error)
        ends = {}
        for number in topic.partitions:
            partition = TopicPartition(self._topic, number, OFFSET_BEGINNING)
            start, ends[number] = self._consumer.get_watermark_offsets(partition, _TIMEOUT)
            if number not in self._offsets:
                self._consumer.incremental_assign([partition])
                self._offsets[number] = start
        return ends

    def _consume(self, ends: dict[int, int], records: list[Placed]) -> None:
        heard = monotonic()
        while any(self._offsets[number] < end for number, end in ends.items()):
            if (message := self._consumer.poll(0.2)) is None:
                if monotonic() > heard + _TIMEOUT:
                    raise KafkaException(KafkaError(KafkaError._TIMED_OUT))
                continue
            heard, error = monotonic(), message.error()
            if error and error.code() != KafkaError._PARTITION_EOF:
                raise KafkaException(error)
            number, offset = message.partition() or 0, message.offset() or 0
            self._offsets[number] = offset if error else offset + 1
            if not error and (value := message.value()):
                records.append((f"partition {number}, offset {offset}", value.strip()))
            if len(records) >= self._piece_rows:
                self._take(records)
                heard = monotonic()


def _settings() -> dict[str, str]:
    """Read librdkafka's settings from lines of `name=value`."""
    path = os.environ.get(SETTINGS_FILE)
    lines = Path(path).read_text("utf-8-sig", "replace").splitlines() if path else []
    pairs = (line.partition("=") for line in lines if not line.lstrip().startswith("#"))
    return {name.strip(): value.strip() for name, equals, value in pairs if equals}
