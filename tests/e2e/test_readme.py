import re

from tests.support.site import ROOT


def shell_examples(page):
    return re.findall(r"(?s)```sh\n(.*?)```", (ROOT / page).read_text())


def test_the_examples_work_as_written(new_site, model, webhook):
    site = new_site().start()
    hello, digest = shell_examples("README.md")
    [api_call] = shell_examples("docs/api.md")
    digest = digest.replace("https://example.com", webhook.url)
    variables = {"MODEL": "small", "MODEL_URL": f"{model.url}/v1", "MODEL_KEY": model.KEY}
    variables |= {"WEBHOOK_SECRET": webhook.SECRET}
    variables |= {"CRONSITE_URL": site.url, "CRONSITE_TOKEN": site.token}
    for example in (hello, digest, api_call):
        result = site.execute("sh", "-ec", example, **variables)
        assert result.returncode == 0, result.stdout + result.stderr
    assert '"name":"Stand-up"' in result.stdout
    site.until(lambda: webhook.texts("team") == ["Reply 2"])
    site.until(lambda: "Hello from Cronsite" in site.cli("inbox").stdout)
