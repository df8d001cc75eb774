"""Stand-ins for Prolific and SONA, as their documentation describes them. They answer inside the
browser, so nothing reaches either site."""

from urllib.parse import parse_qs, urlsplit


def query_of(route):
    return {name: value for name, (value,) in parse_qs(urlsplit(route.request.url).query).items()}


class Prolific:
    """A submission holds a place until it is returned. Its completion code decides its status."""

    CODES = {"completed_code": "DONE", "screened_out_code": "OUT", "unsuitable_device_code": "DEV"}  # noqa: RUF012
    STATUSES = {"DONE": "AWAITING REVIEW", "OUT": "SCREENED OUT", "DEV": "RETURNED"}  # noqa: RUF012

    def __init__(self, study_url, places):
        self.study_url, self.places, self.submissions = study_url, places, {}

    def send(self, name, page):
        assert sum(status != "RETURNED" for status in self.submissions.values()) < self.places
        self.submissions[name] = "ACTIVE"

        def site(route):
            if code := query_of(route).get("cc"):
                self.submissions[name] = self.STATUSES[code]
            route.fulfill(body="<h1>Prolific</h1>", content_type="text/html")

        page.route("https://app.prolific.com/**", site)
        ids = {"PROLIFIC_PID": name, "STUDY_ID": "study", "SESSION_ID": f"submission-{name}"}
        url = self.study_url
        for placeholder, value in ids.items():
            url = url.replace(f"{{{{%{placeholder}%}}}}", value)
        page.goto(url)


class Sona:
    """Credit is granted when the client-side completion URL is loaded with a survey code."""

    CREDIT_URL = (
        "https://sona.test/webstudy_credit.aspx?experiment_id=7&credit_token=4e48&survey_code=XXXX"
    )

    def __init__(self, study_url):
        self.study_url, self.credited = study_url, []

    def send(self, survey_code, page):
        def site(route):
            query = query_of(route)
            if (query.get("experiment_id"), query.get("credit_token")) == ("7", "4e48"):
                self.credited.append(query["survey_code"])
            route.fulfill(body="<h1>SONA</h1>", content_type="text/html")

        page.route("https://sona.test/**", site)
        page.goto(self.study_url.replace("%SURVEY_CODE%", survey_code))
