"""Forms, read and sent as a browser would."""

from urllib.parse import urljoin

from bs4 import BeautifulSoup

from tests.backend.samples import BROWSER


def parsed(response):
    return BeautifulSoup(response.text, "html.parser")


def untouched(form):
    """What a browser sends for a form that nobody has touched."""
    sent = []
    for control in form.select("input[name]:not([type=file]), select[name], textarea[name]"):
        if control.name == "select":
            sent.append((control["name"], (control.find(selected=True) or control.option)["value"]))
        elif control.name == "textarea":
            sent.append((control["name"], control.text.replace("\n", "\r\n")))
        elif control.get("type") in ("checkbox", "radio"):
            sent += [(control["name"], control.get("value", "on"))] * control.has_attr("checked")
        else:
            sent.append((control["name"], control.get("value", "")))
    return sent


class OpenForm:
    """A form on a page that has been loaded."""

    def __init__(self, client, address, element):
        self.client, self.address, self.element = client, address, element
        self.action = urljoin(address, element.get("action", ""))

    @classmethod
    def on(cls, client, response):
        """The last that posts, which is the page's main one."""
        return cls(client, response.url.path, parsed(response).select("form[method=post]")[-1])

    @classmethod
    def at(cls, client, address):
        return cls.on(client, client.get(address, headers=BROWSER))

    def values(self):
        values = {}
        for name, value in untouched(self.element):
            values.setdefault(name, []).append(value)
        return values

    def send(self, typed=None, **request):
        headers = BROWSER | {"Referer": urljoin("http://testserver", self.address)}
        data = self.values() | (typed or {})
        return self.client.post(self.action, data=data, headers=headers, **request)


def alerts(response):
    return [line.text for line in parsed(response).select(".notice[role=alert] p")]
