import socket
import time
from contextlib import closing

import pytest

from hearward import HearwardError
from hearward.live.consumers import Consumer, parse_address


def test_a_consumer_is_found_late_and_found_again():
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(0.02)
        with closing(Consumer(server.getsockname())) as consumer:
            consumer.write("nobody hears this\n")
            server.listen()
            for _ in range(2):
                for _ in range(500):
                    consumer.write("hello\n")
                    try:
                        connection, _ = server.accept()
                        break
                    except TimeoutError:
                        continue
                time.sleep(0.2)
                consumer.write("hello\n")
                with connection:
                    connection.settimeout(10)
                    assert connection.recv(6) == b"hello\n"


def test_a_stuck_consumer_misses_whole_messages_and_stalls_nothing(caplog):
    with socket.create_server(("127.0.0.1", 0)) as server:
        consumer = Consumer(server.getsockname())
        connection, _ = server.accept()
    for number in range(50_000):
        consumer.write(f"{number:0998d}\n")
    with connection, connection.makefile() as lines:
        first = lines.read(50_000)
        consumer.close()
        received = (first + lines.read()).splitlines()
    assert int(received[0]) == 0
    assert len(received) < 10_000
    assert {len(line) for line in received[:-1]} == {998}
    assert caplog.text.count("not keeping up") == 1


def test_addresses():
    parsed = [parse_address(text) for text in ("9000", "robot.local:1", "[::1]:9001")]
    assert parsed == [("localhost", 9000), ("robot.local", 1), ("::1", 9001)]
    for text in "robot", "0", "70000", ":9000", "a..b:1", "tcp://robot:1":
        with pytest.raises(HearwardError):
            parse_address(text)
