"""Headless Chromium, which can reach nothing but loopback."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.remote.webelement import WebElement

from .system import free_port, wait_for

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--lang=en-US",
]


def _program(name: str) -> str:
    found = shutil.which(name)
    if not found:
        raise RuntimeError(f"{name} is missing: run `scripts/install-packages browser`")
    return found


class Browser:
    def __init__(self, folder: Path) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = _program("chromium")
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        for flag in (*_FLAGS, *as_root, f"--user-data-dir={folder}"):
            options.add_argument(flag)
        options.accept_insecure_certs = True
        options.ignore_local_proxy_environment_variables()
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        service = Service(_program("chromedriver"), port=free_port())
        self.driver = webdriver.Chrome(service=service, options=options)

    def open(self, url: str, width: int = 1400, height: int = 900, scheme: str = "light") -> None:
        self.driver.get("about:blank")
        self.complaints()
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.driver.get(url)

    def run(self, script: str, *arguments: Any) -> Any:
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector: str) -> list[str]:
        """What each match shows, with runs of blanks as one space."""
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)"
        return [" ".join(text.split()) for text in self.run(script, selector)]

    def text(self, selector: str) -> str:
        return " ".join(self.texts(selector))

    def expect(self, selector: str, *words: str) -> None:
        shown = wait_for(lambda: all(word in self.text(selector) for word in words))
        assert shown, f"{selector} lacks one of {words}: {self.text(selector)!r}"

    def find(self, selector: str) -> WebElement:
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def click_link(self, text: str) -> None:
        wait_for(lambda: self.driver.find_elements(By.LINK_TEXT, text))
        self.driver.find_element(By.LINK_TEXT, text).click()

    def press(self, *keys: str) -> None:
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def refresh_now(self) -> None:
        """The page reads everything again when its tab is shown."""
        self.run("document.dispatchEvent(new Event('visibilitychange'))")

    def complaints(self) -> list[str]:
        """The console's errors since the last call: exceptions, failed loads and CSP refusals."""
        return [e["message"] for e in self.driver.get_log("browser") if e["level"] == "SEVERE"]
