import http.client
import shutil
import socket
from urllib.parse import urlsplit

import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

from hearward import HearwardError, Locator, demo
from hearward.live.stream import Source
from hearward.web.feed import Feed
from hearward.web.server import serve

AUDIO, RATE = soundfile.read(demo.AUDIO)


def fed(seconds, name="scene"):
    locator = Locator(demo.DESCRIPTION, RATE)
    feed = Feed(Source(name, RATE, 4, iter(())), locator)
    feed.write(locator.push(AUDIO[: int(seconds * RATE)]))
    feed.meter(AUDIO[RATE:][:512] / abs(AUDIO[RATE:][:512]).max(0) * [1, 0.1, 0.01, 0])
    return feed


@pytest.fixture(scope="module")
def port():
    with serve(fed(1), "127.0.0.1", 0) as url:
        yield urlsplit(url).port


@pytest.mark.parametrize("path", ["/", "/events"])
@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("localhost:{}", None, 200),
        ("127.0.0.1:{}", "http://127.0.0.1:{}", 200),
        ("other.example:{}", None, 403),
        ("localhost.other.example", None, 403),
        ("other.example:{}", "http://other.example:{}", 403),
        ("localhost:{}", "http://other.example", 403),
        ("localhost:{}", "http://localhost:1", 403),
        ("localhost:{}", "null", 403),
    ],
)
def test_only_its_own_site_is_served(port, path, host, origin, status):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=10)
    headers = {name: value.format(port) for name, value in (("Host", host), ("Origin", origin)) if value}
    connection.request("GET", path, headers=headers)
    assert connection.getresponse().status == status
    connection.close()


def test_a_port_in_use_is_one_sentence():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(HearwardError, match="--web-port"),
        serve(fed(0.1), *taken.getsockname()),
    ):
        pass


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_on_a_phone_shows_the_talkers_and_reconnects():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, errors, requests = browser.new_page(viewport={"width": 360, "height": 740}), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        with serve(fed(4.6, "<img src=x>"), "127.0.0.1", 0) as url:
            page.goto(url)
            expect(page.locator("#status")).to_have_text("live")
            expect(page.locator("#source")).to_contain_text("<img src=x>")
            expect(page.locator(".level span:last-child")).to_have_text(["0", "-20", "-40", "silent"])
            for state, true_deg in ("quiet", 60), ("speaking", 200):
                shown = page.locator(f"tr.{state} td").nth(1).inner_text()
                assert int(shown.rstrip("°")) == pytest.approx(true_deg, abs=10)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            # The second talker is orange, and to the left of the array and below it.
            x, y = page.evaluate("""() => {
                const size = compass.width, {data} = compass.getContext("2d").getImageData(0, 0, size, size);
                const at = data.findIndex((red, i) => i % 4 == 0 && red == 0xf0 && data[i + 1] == 0x8a) / 4;
                return [at % size / size, at / size / size];
            }""")
            assert 0 < x < 0.5 < y
        expect(page.locator("#status")).to_have_text("reconnecting")
        with serve(fed(2, "again"), "127.0.0.1", urlsplit(url).port):
            expect(page.locator("#source")).to_contain_text("again")
            expect(page.locator("#talkers tr")).to_have_count(1)
        browser.close()
    assert not errors
    assert all(request.startswith(url) for request in requests)
