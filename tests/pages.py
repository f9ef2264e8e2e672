"""Reading a report as text."""

from html.parser import HTMLParser


class Page(HTMLParser):
    """The text of each section, and each tag with its attributes."""

    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.parts, self.section = source, [], {}, ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "section":
            self.section = dict(attributes)["id"]

    def handle_data(self, data):
        self.parts.setdefault(self.section, []).append(data)

    def __getitem__(self, section):
        return " ".join(" ".join(self.parts[section]).split())

    def images(self):
        return [attributes["src"] for tag, attributes in self.tags if tag == "img"]
