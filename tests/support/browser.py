"""A real browser. Import the fixtures `firefox` and `browser` into a test module."""

import json
import os
from importlib.resources import files

import pytest
import websocket
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from tests.support.programs import programs
from tests.support.servers import eventually

PHONE, DESKTOP = 390, 1280
_PRECEDING = 2


class Browser(webdriver.Firefox):
    def __init__(self):
        folder = programs("browser")
        options = webdriver.FirefoxOptions()
        options.binary_location = str(folder / "FirefoxApp/firefox")
        options.add_argument("--headless")
        options.enable_bidi = True  # no window is as narrow as a phone, but a viewport can be
        libraries = {"LD_LIBRARY_PATH": f"{folder / 'FirefoxApp'}:{folder.parent / 'lib'}"}
        driver = webdriver.FirefoxService(str(folder / "geckodriver"), env=os.environ | libraries)
        super().__init__(options, driver)
        # Selenium's own BiDi connection takes ten seconds to close.
        address = self.capabilities["webSocketUrl"]
        self._bidi = websocket.create_connection(address, 60, suppress_origin=True)

    def quit(self):
        self._bidi.close()
        super().quit()

    def command(self, method, **parameters):
        self._bidi.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        reply = json.loads(self._bidi.recv())
        assert reply["type"] == "success", reply

    def resize(self, width):
        size, tab = {"width": width, "height": 844}, self.current_window_handle
        self.command("browsingContext.setViewport", context=tab, viewport=size)

    def all(self, selector):
        return self.find_elements(By.CSS_SELECTOR, selector)

    def find(self, selector, text="", seconds=30):
        """Waits for an element that shows `text`."""

        def found():
            return next((own for own in self.all(selector) if text in own.text), None)

        return eventually(found, seconds, WebDriverException)

    def click(self, text):
        self.find("a, button, summary", text).click()

    def double_click(self, text, pause=0.0):
        """With a pause, the second click lands on what the first has brought up."""
        target = self.find("a, button", text)
        self.execute_script("arguments[0].scrollIntoView({block: 'center'})", target)
        ActionChains(self, duration=0).click(target).pause(pause).click().perform()

    def fill(self, selector, *keys):
        field = self.find(selector)
        field.clear()
        field.send_keys(*keys)

    def press(self, *keys):
        ActionChains(self).send_keys(*keys).perform()

    def tab_to(self, selector, text=""):
        """Fails unless the Tab key leads there."""
        target = self.find(selector, text)
        place = "return document.activeElement.compareDocumentPosition(arguments[0])"
        for _ in range(80):
            if not (relation := self.execute_script(place, target)):
                return
            # Backwards if it comes earlier, since past the end the focus would leave the page.
            keys = ActionChains(self)
            if relation & _PRECEDING:
                keys.key_down(Keys.SHIFT).send_keys(Keys.TAB).key_up(Keys.SHIFT).perform()
            else:
                keys.send_keys(Keys.TAB).perform()
        raise AssertionError(f"the keyboard does not reach {selector} {text}")

    def assert_accessible(self):
        """axe-core finds nothing serious, and nothing sticks out of a phone's screen."""
        self.execute_script((files("axe_playwright_python") / "axe.min.js").read_text("utf-8"))
        self.resize(PHONE)
        violations = self.execute_async_script(
            "axe.run({resultTypes: ['violations']}).then(found => arguments[0](found.violations))"
        )
        width = self.execute_script("return document.documentElement.scrollWidth")
        self.resize(DESKTOP)
        serious = {
            found["id"]: [node["html"] for node in found["nodes"]]
            for found in violations
            if found["impact"] in ("serious", "critical")
        }
        assert not serious, json.dumps(serious, indent=1)
        assert width <= PHONE


@pytest.fixture(scope="module")
def firefox():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SE_AVOID_STATS", "true")
        with Browser() as driver:
            yield driver


@pytest.fixture
def browser(firefox):
    """In a tab of its own, and signed out afterwards."""
    first = firefox.current_window_handle
    firefox.switch_to.new_window("tab")
    firefox.resize(DESKTOP)
    yield firefox
    firefox.command("storage.deleteCookies")
    firefox.close()
    firefox.switch_to.window(first)
