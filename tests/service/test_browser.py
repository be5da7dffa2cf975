"""The web page in a real browser."""

import os

import pytest
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver.common.by import By

from tests.support.programs import programs
from tests.support.servers import eventually
from tests.support.service import Service
from tests.support.specs import spec

NAME = "<script>document.title='run'</script>"


@pytest.fixture
def browser(monkeypatch):
    monkeypatch.setenv("SE_AVOID_STATS", "true")
    folder = programs("browser")
    options = webdriver.FirefoxOptions()
    options.binary_location = str(folder / "FirefoxApp/firefox")
    options.add_argument("--headless")
    libraries = {"LD_LIBRARY_PATH": f"{folder / 'FirefoxApp'}:{folder.parent / 'lib'}"}
    geckodriver = webdriver.FirefoxService(str(folder / "geckodriver"), env=os.environ | libraries)
    with webdriver.Firefox(options, geckodriver) as driver:
        driver.set_window_size(1100, 800)
        yield driver


def test_from_the_form_to_the_report(browser, tmp_path):
    def find(selector):
        return eventually(
            lambda: browser.find_element(By.CSS_SELECTOR, selector), 30, WebDriverException
        )

    def replace(old, new):
        box = find("#spec")
        text = box.get_property("value").replace(old, new)
        box.clear()
        box.send_keys(text)
        find("#check").click()

    with Service(tmp_path) as service:
        service.await_workers(service.start_worker())
        service.await_api()
        browser.get(service.url)
        find("[name=token]").send_keys(service.token)
        find("button").click()
        find("a[href='/new']").click()
        replace("kendall", "kendal")
        assert "line 6, tests[2]: unknown test 'kendal'" in find("[role=alert]").text
        browser.save_screenshot(tmp_path / "error.png")
        replace("kendal", "kendall")
        assert "12 cells" in find("#cost").text
        browser.save_screenshot(tmp_path / "cost.png")
        find("#submit").click()
        assert "no scheduler is alive" in find("[data-state=queued]").text

        service.start("scheduler")
        find("[data-state=done]")
        service.client.submit(spec(name=NAME, tests="slow", replicates=10**6))
        assert NAME in find("[data-state=running]").text
        browser.save_screenshot(tmp_path / "studies.png")
        find("[data-state=running] button").click()
        find("[data-state=cancelled]")
        assert browser.title == "corrpower"

        find("[data-state=done] a").click()
        assert "For these scenarios, use dcor" in find(".box").text
        widths = "return [...document.images].map(image => image.naturalWidth)"
        assert len(eventually(lambda: all(w := browser.execute_script(widths)) and w)) == 6
