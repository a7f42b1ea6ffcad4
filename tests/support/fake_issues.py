"""Adds GitHub's issue endpoints to a FakeGitHub."""

from support.fake_github import Reply


def add_issues(hub):
    """Returns a function that lists the issues."""

    def issues():
        return [issue for issue in hub.issues.values() if "title" in issue]

    @hub.route("GET", "/repos/{repo}/issues")
    def _(request):
        state, creator = request.query.get("state", "open"), request.query["creator"]
        found = [i for i in issues() if state in (i["state"], "all")]
        return hub.page(request, [i for i in found[::-1] if i["user"]["login"] == creator])

    @hub.route("POST", "/repos/{repo}/issues")
    def _(request):
        number = max(hub.issues) + 1
        hub.issues[number] = request.json | {
            "number": number,
            "url": f"{hub.url}/repos/{hub.repository}/issues/{number}",
            "state": "open",
            "user": {"login": request.account.login},
        }
        return Reply(hub.issues[number], 201)

    @hub.route("PATCH", r"/repos/{repo}/issues/(\d+)")
    def _(request, number):
        hub.issues[int(number)] |= request.json
        return Reply(hub.issues[int(number)])

    return issues
