"""A report as a reader gets it: its elements and its text."""

from html.parser import HTMLParser

import pubsubopt

MARKUP = "<script>document.title='ran'</script>"
ODD_IDS = ["<b>bold</b>", "</text></svg><hr>", "$\\frac{$", "{{ 7 * 7 }}", "_a&amp;b", "東京"]


class Page(HTMLParser):
    """`texts` has the text of the elements by tag, and by class."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts, self._open = set(), [], {}, ()
        self.size = len(html.encode())
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs
        self._open = (tag, *(dict(attrs).get("class") or "").split())

    def handle_endtag(self, tag):
        self._open = ()

    def handle_data(self, data):
        for key in self._open:
            self.texts.setdefault(key, []).append(data)

    @property
    def facts(self):
        return dict(zip(self.texts["dt"], self.texts["dd"], strict=True))


def read_page(path):
    return Page(path.read_text(encoding="utf-8"))


def page_of(answer, folder, name=""):
    pubsubopt.report(answer, folder / "page.html", name)
    return read_page(folder / "page.html")


def odd_fleet(machines):
    """Each machine has room for one pair, and is needed."""
    return pubsubopt.from_tables(
        "maxdatarcvd",
        topics={"topic": ["t"], "rate": [1]},
        subscriptions={"subscriber": machines, "topic": ["t"] * len(machines)},
        machines={"machine": machines, "capacity": [2] * len(machines)},
    )
