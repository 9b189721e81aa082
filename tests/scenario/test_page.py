"""The page, in headless Chromium. With ZFAB_SHOTS set to a folder, screenshots are left there."""

import json
import os
import re
import tempfile
from pathlib import Path
from urllib.parse import urlencode

import pytest

from browser import CHROMIUM, Browser
from lab import MIB, RACK, eventually
from web import serve

# ZFAB_PAGE_COMPONENTS=4000 is the long version.
COMPONENTS = int(os.environ.get("ZFAB_PAGE_COMPONENTS", 120))
MARKUP = """<img/src=x/onerror=alert(1)></a><b>"'&lt;#?%41+"""
FABRIC_MARKUP = "</title><script>alert(2)</script>"
PAIR = {"components": dict.fromkeys("ab", {"kind": "bridge"}), "links": [["a.0", "b.0"]]}


@pytest.fixture(scope="module")
def chromium():
    if not CHROMIUM:
        pytest.skip("chromium is not installed")
    with tempfile.TemporaryDirectory(prefix="zfab-chromium-", ignore_cleanup_errors=True) as home:
        made = Browser(Path(home))
        yield made
        made.close()


@pytest.fixture
def browser(chromium, lab):
    """It leaves the page before the lab's node stops, and fails on any error in the page."""
    chromium.complaints.clear()
    chromium.requests.clear()
    yield chromium
    chromium.open("about:blank")
    assert chromium.complaints == []


def shoot(browser, name):
    if "ZFAB_SHOTS" in os.environ:
        browser.screenshot(Path(os.environ["ZFAB_SHOTS"]) / f"{name}.png")


def vertex(name):
    return f"#map .vertex[aria-label={json.dumps(name)}]"


def shape(name):
    return f"{vertex(name)} .shape"


def summary(browser):
    return dict(zip(browser.texts("#summary dt"), map(str.strip, browser.texts("#summary dd"))))


def test_files_come_from_the_binary_with_a_strict_policy(lab):
    web = serve(lab)
    page = web.get("/")
    policy = page.headers.get_all("Content-Security-Policy")

    assert page.headers["Content-Type"] == "text/html; charset=utf-8"
    assert len(policy) == 1 and "default-src 'none'" in policy[0]
    assert set(re.findall(r" ([^ ;]+)(?:;|$)", policy[0])) == {"'none'", "'self'", "'script'"}
    for path in ("/page", "/page/", "/page/page.c", "/page/../page/main.js", "/main.js"):
        assert web.get(path).status == 404, path


def test_links_load_drops_and_events_are_live(lab, browser):
    web = serve(lab)
    browser.open(web.url)
    browser.wait_for("#events", "discovered")
    assert browser.each("#map .vertex.up", "e.ariaLabel") == ["host0", "host1", "sw0", "mem0"]
    assert summary(browser).items() >= {"Components": "4", "Links": "3", "Manager": "host0"}.items()

    def is_loaded():
        lab.zfab("write", "scratch", 0, "--as", "host0", stdin=bytes(MIB // 4))
        listed = {"host0.0", "mem0.0"} < set(browser.texts("#busiest a"))
        return listed and browser.count("#map .edge:not(.load0)") == 2

    eventually(is_loaded, "the two links that the writes cross show load", period=0.2)

    lab.zfab("write", "scratch", 0, "--as", "host1", stdin=b"refused", status=1)
    lab.zfab("link", "down", "host1.0")
    browser.wait_for("#events", "link-down")
    browser.wait_for("#down", "host1.0")
    browser.wait_for(f"{vertex('host1')}.down")
    # On a busy machine, repeated packets may fill the first rows.
    browser.each("#drops button", "e.click()")
    browser.wait_for("#drops tr", "mem0.0bad-rkey")
    assert browser.count("#map .edge.down") == 1
    assert summary(browser)["Links"] == "3 1 down"
    shoot(browser, "link-down")

    browser.click("#map .edge.down")
    browser.wait_for("#panel h2", "host1 – sw0")

    more = "  mem1: {kind: memory, size: 1GiB}\nlinks:\n  - [sw0.3, mem1.0]"
    lab.zfab("apply", lab.file(RACK.replace("links:", more)))
    lab.zfab("link", "up", "host1.0")
    browser.wait_for(f"{vertex('mem1')}.up")
    browser.wait_for(f"{vertex('host1')}.up")
    assert all(url.startswith(web.url + "/") for url in browser.requests)

    lab.zfab("stop")
    browser.wait_for("#outage:not([hidden])", "This is the fabric as it was at")
    assert browser.count("#map .vertex") == 5
    browser.open("about:blank")
    browser.complaints[:] = [text for text in browser.complaints if "Failed to load" not in text]


def test_a_click_shows_control_space_without_keys(lab, browser):
    web = serve(lab)
    region = lab.by_name("regions")["scratch"]
    dump = json.loads(lab.zfab("control", "dump", "mem0", "--json").out)["structures"]

    browser.open(web.url)
    browser.click(shape("mem0"))
    browser.wait_for("#control .fields", dump[0]["fields"]["CUUID"])
    assert browser.texts("#panel h2 bdi") == ["mem0"]
    assert browser.count("#control details") == len(dump)
    shoot(browser, "component")

    browser.each("#control details", "e.open = true")
    eventually(lambda: browser.count("#control details > div") == len(dump), "all are drawn")
    shown = " ".join(browser.texts("#control td")).lower()
    for key in (int(region[name], 16) for name in ("ro_rkey", "rw_rkey")):
        assert str(key) in json.dumps(dump)
        assert str(key) not in shown and f"{key:x}" not in shown
    assert dump[0]["fields"]["MGRUUID"] not in shown

    browser.type("#control input", "mgruuid")
    browser.wait_for("#control .fields tr", "MGRUUIDhidden")
    assert all("mgruuid" in row.lower() for row in browser.texts("#control .fields tbody tr"))

    browser.evaluate("history.back()")
    browser.wait_for("#control[hidden]")


def test_markup_in_names_stays_text(lab, browser):
    topology = {
        "fabric": FABRIC_MARKUP,
        "components": {
            "__proto__": {"kind": "bridge", "manager": "primary"},
            "sw.0": {"kind": "switch"},
            MARKUP: {"kind": "memory", "size": "1GiB"},
        },
        "links": [["__proto__.0", "sw.0.0"], ["sw.0.1", f"{MARKUP}.0"]],
    }
    web = serve(lab, json.dumps(topology))
    lab.zfab("link", "down", "sw.0.1")

    browser.open(web.url)
    browser.wait_for("#events", f"(peer: {MARKUP})")
    browser.wait_for("#down a", f"{MARKUP}.0")
    assert browser.texts("#fabric") == [FABRIC_MARKUP]
    assert browser.evaluate("document.title") == f"{FABRIC_MARKUP} – zfab"

    browser.type("#find input", "<IMG")
    browser.wait_for("#found a", MARKUP)
    browser.press("Enter")
    browser.wait_for("#control .fields", "CUUID")
    browser.mouse("mouseMoved", *browser.middle(shape(MARKUP)))
    browser.wait_for("#map title", MARKUP)
    assert browser.texts("#panel h2 bdi") == [MARKUP]
    shoot(browser, "markup")

    browser.open(f"{web.url}/#{urlencode({'component': '<b>absent'})}")
    browser.wait_for("#panel .note", "This fabric has no <b>absent.")
    assert [browser.count(tag) for tag in ("img", "script", "b")] == [1, 1, 0]
    assert browser.complaints == []

    with pytest.raises(AssertionError, match="TrustedHTML"):
        browser.evaluate("document.body.innerHTML = '<b>'")
    browser.open("about:blank")
    browser.complaints.clear()


def test_a_large_fabric_has_its_leaves_grouped(lab, browser):
    web = serve(lab, lab.zfab("generate", "leaf-spine", "--components", COMPONENTS).out)
    switches = sum(row["kind"] == "switch" for row in lab.show("components"))
    lab.zfab("link", "down", "mem7.0")

    browser.open(web.url)
    browser.wait_for("#map .vertex.troubled .group")
    sizes = list(map(int, browser.texts("#map .size")))
    assert sum(sizes) == COMPONENTS - switches
    assert browser.count("#map .vertex") == switches + len(sizes) < COMPONENTS / 10
    shoot(browser, "large")

    view = lambda: list(map(float, browser.each("#map", "e.getAttribute('viewBox')")[0].split()))
    fitted = view()
    browser.click("#zoom-in")
    zoomed = view()
    start = browser.middle("#map .switch")
    browser.drag(start, (start[0] + 40, start[1]))
    assert zoomed[2] < fitted[2] and view()[0] < zoomed[0]
    assert browser.evaluate("location.hash") == ""
    browser.click("#zoom-fit")
    assert view() == fitted

    browser.click("#map .vertex.troubled .group")
    browser.wait_for(f"{vertex('mem7')}.down")
    assert browser.texts("#members a")[0] == "mem7"
    assert browser.count("#map .vertex") - 1 in sizes
    shoot(browser, "group")
    browser.click("#members button")
    assert browser.count("#members tbody tr") == browser.count("#map .vertex") - 1

    browser.press("Escape")
    browser.wait_for("#map .group")
    browser.type("#find input", str(lab.by_name("components")["host41"]["cid"]))
    browser.press("Enter")
    browser.wait_for(f"{vertex('host41')}.chosen")
    browser.wait_for("#control .fields", "CUUID")


def test_what_the_manager_cannot_reach_is_in_trouble(lab, browser):
    web = serve(lab)
    lab.zfab("link", "down", "host0.0")

    browser.open(web.url)
    browser.wait_for(f"{vertex('mem0')}.troubled")
    (row,) = lab.show("discovery", "mem0")
    browser.wait_for("#amiss tr", f"mem0not reached{row['error']}")


def call(browser, web, script):
    """Runs the body of a function that has the exports of some of the page's modules as `page`."""
    browser.open(web.url)
    browser.wait_for("#map .vertex")
    return browser.evaluate(
        "Promise.all(['curves', 'fabric', 'graph', 'layout'].map(m => import(`/page/${m}.js`)))"
        f".then(modules => Object.assign({{}}, ...modules)).then(page => {{ {script} }})"
    )


def reading(file, taken=0, counters=()):
    """What a node that runs this checked file would tell the page."""
    rows = {
        "components": [{"name": n, "kind": c["kind"]} for n, c in file["components"].items()],
        "links": [link if isinstance(link, dict) else {"ends": link} for link in file["links"]],
        "counters": list(counters),
    }
    topics = ("components", "links", "counters", "drops", "events", "managers", "discovery")
    return {"topics": {name: {"rows": rows.get(name, []), "taken": taken} for name in topics}}


def test_rates_survive_a_repeated_reading_and_a_restart_but_not_their_link(lab, browser):
    # A first reading, a later one, the same one again, and one from a node that was restarted.
    readings = [
        reading(PAIR, taken, [{"where": "a.0", "tx_bytes": count, "rx_bytes": count // 10}])
        for taken, count in ((5, 1000), (7, 3000), (7, 3000), (9, 10))
    ]
    # Then one in which the link has carried more, and gone down.
    down = {**PAIR, "links": [{"ends": ["a.0", "b.0"], "state": "down"}]}
    readings.append(reading(down, 11, [{"where": "a.0", "tx_bytes": 500, "rx_bytes": 500}]))
    script = "let last; return %s.map(r => (last = page.makeFabric(r, last)).links[0].bits)"
    rates = call(browser, serve(lab), script % json.dumps(readings))
    assert rates == [[None, None], [8000, 800], [8000, 800], [0, 0], [0, 0]]


def test_no_shape_has_a_component_on_top_of_another_or_of_a_link(lab, browser):
    web = serve(lab)
    shapes = ("leaf-spine --dual-homed", "leaf-spine --subnets 2", "fat-tree", "torus", "ring")
    files = {"unlinked": {**PAIR, "links": []}, "pair": PAIR}
    for words in shapes:
        for size in (24, COMPONENTS):
            made = lab.zfab("generate", *words.split(), "--components", size).out
            files[f"{words} {size}"] = json.loads(lab.zfab("check", lab.file(made), "--json").out)
    script = """return %s.map(reading => {
        const fabric = page.makeFabric(reading);
        const graph = page.wholeGraph(fabric, page.findGroups(fabric));
        const places = page.layOut(graph);
        const crowds = a => places.some(b => a !== b && !(Math.hypot(a.x - b.x, a.y - b.y) >= 28));
        const crosses = edge => places
            .filter((_, i) => !edge.ends.some(end => end.index === i))
            .some(page.route(edge, places, places).touches);
        return places.some(crowds) || places.length <= 24 && graph.edges.some(crosses);
    })"""
    muddled = call(browser, web, script % json.dumps([reading(file) for file in files.values()]))
    assert [name for name, is_muddled in zip(files, muddled) if is_muddled] == []
