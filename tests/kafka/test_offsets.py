from unittest.mock import Mock

import pytest
from confluent_kafka import KafkaError, KafkaException, TopicPartition
from vffm_worker.kafka import offsets


def committed_after(code):
    answers = [KafkaException(KafkaError(code)), [TopicPartition("samples", 0, 7)]]
    return offsets.committed(Mock(committed=Mock(side_effect=answers)), [("samples", 0)], Mock())


@pytest.mark.parametrize(
    "code", [KafkaError.NOT_COORDINATOR, KafkaError.COORDINATOR_LOAD_IN_PROGRESS]
)
def test_a_new_clusters_coordinator_is_waited_for(code):
    assert committed_after(code) == [7]


def test_a_refusal_is_not_waited_out():
    with pytest.raises(KafkaException, match="GROUP_AUTHORIZATION_FAILED"):
        committed_after(KafkaError.GROUP_AUTHORIZATION_FAILED)


@pytest.mark.parametrize(("edge", "unanswered"), [("first", -2), ("end", -1)])
def test_a_negative_offset_from_a_broken_connection_is_asked_for_again(edge, unanswered):
    answers = (Mock(result=Mock(return_value=Mock(offset=each))) for each in (unanswered, 7))
    admin = Mock(list_offsets=lambda asked, **_: dict.fromkeys(asked, next(answers)))
    assert offsets.find(admin, ("state", 0), edge) == 7
